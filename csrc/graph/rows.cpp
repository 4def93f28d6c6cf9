#include "graph/rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "random.hpp"

namespace igmc {
namespace {

template <class ForEachEdge>
void fill(Csr csr, ForEachEdge for_each_edge) {
  std::vector<int64_t> next(csr.offsets.begin(), csr.offsets.end());
  for_each_edge([&](uint32_t node, uint32_t neighbour, const auto& from, size_t edge) {
    const int64_t at = next[node]++;
    csr.nodes[at] = neighbour;
    csr.relations[at] = from.relations[edge];
    csr.scores[at] = from.scores[edge];
    if (csr.times.size) csr.times[at] = from.times[edge];
    if (csr.values.size) csr.values[at] = from.values[edge];
  });
}

// Visiting the rows of one side in key order leaves each row of the other sorted by key.
auto in_key_order(const Csr& from, Keys keys) {
  return [&from, keys](auto visit) {
    std::vector<uint32_t> order(keys.size);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](uint32_t a, uint32_t b) { return keys[a] < keys[b]; });
    for (uint32_t node : order) {
      for (int64_t at = from.offsets[node]; at < from.offsets[node + 1]; ++at) {
        visit(from.nodes[at], node, from, at);
      }
    }
  };
}

}  // namespace

void Edges::check(BySide<size_t> sizes) const {
  const size_t count = relations.size;
  require(scores.size == count && (values.size == count || values.size == 0) &&
              (times.size == count || times.size == 0),
          "edge arrays differ in length");
  for (int side : {kUser, kItem}) {
    require(sizes[side] <= kMaxNodes, "too many users or items");
    require(nodes[side].size == count, "edge arrays differ in length");
    for (uint32_t node : nodes[side]) require(node < sizes[side], "an edge has no such node");
  }
}

void sort_into_rows(const Edges& edges, BySide<Keys> keys, BySide<Csr> sides) {
  edges.check({keys[kUser].size, keys[kItem].size});
  for (int side : {kUser, kItem}) {
    const auto offsets = sides[side].offsets;
    std::fill(offsets.begin(), offsets.end(), 0);
    for (uint32_t node : edges.nodes[side]) ++offsets[node + 1];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  }
  Csr& users = sides[kUser];
  Csr unsorted = sides[kItem];
  std::vector<double> values(edges.values.size);  // only on their way to the users' rows
  unsorted.values = {values.data(), values.size()};
  fill(unsorted, [&](auto visit) {
    for (size_t e = 0; e < edges.relations.size; ++e) {
      visit(edges.nodes[kItem][e], edges.nodes[kUser][e], edges, e);
    }
  });
  fill(users, in_key_order(unsorted, keys[kItem]));
  fill(sides[kItem], in_key_order(users, keys[kUser]));
  for (size_t user = 0; edges.times.size && user < keys[kUser].size; ++user) {
    const size_t begin = users.offsets[user], size = users.offsets[user + 1] - begin;
    number_turns({users.times.data + begin, size}, keys[kUser][user], users.turns.data + begin);
  }
}

void number_turns(Span<const double> times, uint64_t seed, uint16_t* turns) {
  thread_local std::vector<std::tuple<double, uint32_t, uint32_t>> order;
  order.clear();
  for (uint32_t at = 0; at < times.size; ++at) {
    order.emplace_back(std::isnan(times[at]) ? INFINITY : times[at], scramble(seed + at), at);
  }
  std::sort(order.begin(), order.end());
  for (size_t turn = 0; turn < order.size(); ++turn) {
    turns[std::get<2>(order[turn])] = static_cast<uint16_t>(turn);
  }
}

}  // namespace igmc

#include "graph/graph.hpp"

#include <algorithm>
#include <cmath>

namespace igmc {
namespace {

constexpr uint32_t kScannedEntries = 96;  // comparing so many ids beats looking up their keys

}  // namespace

Graph::Graph(BySide<Keys> keys, BySide<Csr> sides, DenseRows dense,
             BySide<Span<const uint32_t>> newcomers)
    : columns_(dense.columns), has_half_cells_(dense.halves) {
  for (int side : {kUser, kItem}) add_nodes(side, keys[side]);
  for (int side : {kUser, kItem}) {
    const Csr& csr = sides[side];
    const size_t edges = csr.nodes.size;
    require(csr.offsets.size == size(side) + 1 && csr.relations.size == edges &&
                csr.scores.size == edges && (csr.values.size == edges || !csr.values.size) &&
                (csr.times.size == edges || !csr.times.size) &&
                csr.turns.size == (side == kUser ? csr.times.size : 0),
            "graph arrays differ in length");
    const Keys far = keys[1 - side];
    for (uint32_t node = 0; node < size(side); ++node) {
      const int64_t begin = csr.offsets[node], end = csr.offsets[node + 1];
      require(0 <= begin && begin <= end && static_cast<size_t>(end) <= edges &&
                  static_cast<size_t>(end - begin) <= far.size,
              "a row of the graph is out of bounds");
      for (int64_t at = begin; at < end; ++at) {
        const uint32_t last = csr.nodes[at - (at > begin)], next = csr.nodes[at];
        require(next < far.size, "an edge has no such node");
        require(csr.relations[at] < kMaxRelations, "too many rating levels");
        require(at == begin || std::pair(far[last], last) < std::pair(far[next], next),
                "a row of the graph is unsorted or holds a pair twice");
      }
      const auto from = [&](auto column) { return column.size ? column.data + begin : nullptr; };
      set_row(side, node,
              {from(csr.nodes), from(csr.relations), from(csr.scores), nullptr,
               static_cast<uint32_t>(end - begin)},
              {from(csr.values), from(csr.times), from(csr.turns)});
    }
    for (uint32_t node : newcomers[side]) {
      require(node < size(side), "no such newcomer");
      own_page(side, node).is_newcomer[node % kPage] = true;
    }
  }
  const size_t width = dense.check(sizes_);
  for (size_t slot = 0; slot < dense.users.size; ++slot) {
    const uint32_t user = dense.users[slot];
    own_page(kUser, user).rows[user % kPage].dense = dense.cells.data + slot * width;
  }
}

// Only for a graph that is being made. Its source is alive meanwhile, so the count cannot mislead.
Graph::Page& Graph::own_page(int side, uint32_t node) {
  auto& shared = pages_[side][node / kPage];
  if (shared.use_count() > 1) shared = std::make_shared<Page>(*shared);
  return *shared;
}

void Graph::add_nodes(int side, Keys keys) {
  require(size(side) + keys.size <= kMaxNodes, "too many users or items");
  for (uint64_t key : keys) {
    const auto node = static_cast<uint32_t>(sizes_[side]++);
    if (node % kPage == 0) pages_[side].push_back(std::make_shared<Page>());
    own_page(side, node).keys[node % kPage] = key;
  }
}

void Graph::set_row(int side, uint32_t node, Row row, Details details) {
  Moments moments;
  for (uint32_t at = 0; at < row.size; ++at) moments.add(row.scores[at]);
  // A row whose times are all unknown is a row without times, however it came about.
  const auto is_unknown = [](double time) { return std::isnan(time); };
  if (details.times && std::all_of(details.times, details.times + row.size, is_unknown)) {
    details = {details.values};
  }
  Page& page = own_page(side, node);
  page.rows[node % kPage] = row;
  page.details[node % kPage] = details;
  page.moments[node % kPage] = moments;
}

uint32_t Graph::find(int side, uint32_t node, uint32_t neighbour) const {
  const Row& in = row(side, node);
  const uint64_t wanted = key(1 - side, neighbour);
  const auto is_after = [&](uint32_t at) {
    const uint64_t found = key(1 - side, in.nodes[at]);
    return (found > wanted) | ((found == wanted) & (in.nodes[at] > neighbour));
  };
  uint32_t begin = 0, end = in.size;
  if (in.size > kScannedEntries) {
    // Keys are uniform, so a key's place is nearly always within three deviations of its mean.
    const uint32_t mean = (wanted >> 32) * in.size >> 32, reach = 1.5f * std::sqrt(float(in.size));
    if (mean > reach && !is_after(mean - reach)) begin = mean - reach;
    if (mean + reach < in.size && is_after(mean + reach)) end = mean + reach;
  }
  while (end - begin > kScannedEntries) {
    const uint32_t middle = begin + (end - begin) / 2;
    const bool is_before = is_after(middle);
    end = is_before ? middle : end;
    begin = is_before ? begin : middle;
  }
  uint32_t from_end = 0;  // with no branch, the loop takes several entries at once
  const uint32_t* nodes = in.nodes + begin;
  for (uint32_t at = 0, left = in.size - begin, count = end - begin; at < count; ++at, --left) {
    from_end |= nodes[at] == neighbour ? left : 0;
  }
  return in.size - from_end;
}

std::vector<uint32_t> Graph::differences(int side, const Graph& relative) const {
  static const Page empty{};
  const auto page_at = [&](const Graph& of, size_t number) {
    return number < of.pages_[side].size() ? of.pages_[side][number].get() : &empty;
  };
  std::vector<uint32_t> nodes;
  for (size_t first = 0; first < std::max(size(side), relative.size(side)); first += kPage) {
    const Page *ours = page_at(*this, first / kPage), *theirs = page_at(relative, first / kPage);
    for (uint32_t at = 0; ours != theirs && at < kPage; ++at) {
      if (ours->owners[at] != theirs->owners[at]) nodes.push_back(first + at);
    }
  }
  return nodes;
}

}  // namespace igmc

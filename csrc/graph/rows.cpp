#include "graph/rows.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>
#include <tuple>

#include "parallel.hpp"
#include "random.hpp"

namespace igmc {
namespace {

constexpr int64_t kBlockEntries = 1 << 17;  // few enough to sort in the cache
constexpr size_t kEdgesAtOnce = 512;
constexpr int kDigits = 3;

int bits_for(size_t count) { return count > 1 ? 64 - __builtin_clzll(count - 1) : 0; }

// A stable sort by the lowest `bits` of each word's high half.
uint64_t* radix_sort(uint64_t* words, uint64_t* spare, size_t count, int bits) {
  const int width = (bits + kDigits - 1) / kDigits;
  const auto digit = [width](uint64_t word, int place) {
    return word >> (32 + place * width) & ((1 << width) - 1);
  };
  uint32_t starts[kDigits][1 << (32 + kDigits - 1) / kDigits];
  for (auto& each : starts) std::fill_n(each, 1 << width, 0);
  for (size_t at = 0; at < count; ++at) {
    for (int place = 0; place < kDigits; ++place) ++starts[place][digit(words[at], place)];
  }
  for (int place = 0; place < kDigits; ++place, std::swap(words, spare)) {
    uint32_t* next = starts[place];
    std::exclusive_scan(next, next + (1 << width), next, 0u);
    for (uint64_t word : Span<uint64_t>{words, count}) spare[next[digit(word, place)]++] = word;
  }
  return words;
}

// Fills one side. Writing each edge straight to its row would miss the cache every time, so edges
// go first to blocks of neighbouring rows, and each block is then sorted by itself.
class RowSorter {
 public:
  RowSorter(const Edges& edges, int side, Keys far_keys, const Csr& csr)
      : csr_(csr), far_bits_(bits_for(far_keys.size)) {
    std::fill(csr.offsets.begin(), csr.offsets.end(), 0);
    for (uint32_t node : edges.nodes[side]) ++csr.offsets[node + 1];
    std::partial_sum(csr.offsets.begin(), csr.offsets.end(), csr.offsets.begin());
    std::vector<std::pair<uint64_t, uint32_t>> by_key(far_keys.size);
    for (uint32_t node = 0; node < by_key.size(); ++node) by_key[node] = {far_keys[node], node};
    std::sort(by_key.begin(), by_key.end());
    for (const auto& [key, node] : by_key) far_nodes_.push_back(node);
    deal(edges, side);
  }

  size_t blocks() const { return first_rows_.size() - 1; }

  void sort_block(size_t block, std::vector<uint64_t>& scratch) const {
    const uint32_t first = first_rows_[block], last = first_rows_[block + 1];
    const size_t begin = csr_.offsets[first], count = csr_.offsets[last] - begin;
    if (count == 0) return;
    uint32_t* nodes = csr_.nodes.data + begin;
    uint64_t* words = room(scratch, 2 * count);
    for (size_t at = 0; at < count; ++at) words[at] = uint64_t{nodes[at]} << 32 | at;
    const uint64_t* sorted =
        radix_sort(words, words + count, count, far_bits_ + bits_for(last - first));
    const uint32_t far_mask = (1u << far_bits_) - 1;
    for (size_t at = 0; at < count; ++at) nodes[at] = far_nodes_[sorted[at] >> 32 & far_mask];
    auto* old = reinterpret_cast<char*>(sorted == words ? words + count : words);
    const auto reorder = [&](auto column) {
      if (!column.size) return;
      auto* entries = column.data + begin;
      constexpr size_t kBytes = sizeof *entries;
      std::memcpy(old, entries, count * kBytes);
      for (size_t at = 0, end = count; at < end; ++at) {
        std::memcpy(entries + at, old + static_cast<uint32_t>(sorted[at]) * kBytes, kBytes);
      }
    };
    reorder(csr_.relations), reorder(csr_.scores), reorder(csr_.values), reorder(csr_.times);
  }

 private:
  // Until its block is sorted, an entry's node is its row in the block, and then its key's rank.
  void deal(const Edges edges, int side) {
    const Csr csr = csr_;
    std::vector<uint32_t> ranks(far_nodes_.size());
    for (uint32_t rank = 0; rank < ranks.size(); ++rank) ranks[far_nodes_[rank]] = rank;
    struct Place {
      uint32_t block, row_bits;
    };
    std::vector<Place> places(csr.offsets.size - 1);
    std::vector<int64_t> next;
    for (uint32_t node = 0; node < places.size(); ++node) {
      if (node == 0 || csr.offsets[node + 1] - next.back() > kBlockEntries ||
          uint64_t{node - first_rows_.back()} << far_bits_ > UINT32_MAX) {
        first_rows_.push_back(node);
        next.push_back(csr.offsets[node]);
      }
      places[node] = {uint32_t(next.size() - 1), (node - first_rows_.back()) << far_bits_};
    }
    first_rows_.push_back(places.size());
    const uint32_t *own = edges.nodes[side].data, *far = edges.nodes[1 - side].data;
    // One loop for each step, so that no store waits for a look-up to learn its address.
    for (size_t first = 0; first < edges.relations.size; first += kEdgesAtOnce) {
      const size_t count = std::min(kEdgesAtOnce, edges.relations.size - first);
      uint32_t blocks[kEdgesAtOnce], nodes[kEdgesAtOnce];
      int64_t spots[kEdgesAtOnce];
      for (size_t at = 0; at < count; ++at) {
        const Place place = places[own[first + at]];
        blocks[at] = place.block;
        nodes[at] = place.row_bits | ranks[far[first + at]];
      }
      for (size_t at = 0; at < count; ++at) spots[at] = next[blocks[at]]++;
      for (size_t at = 0; at < count; ++at) csr.nodes[spots[at]] = nodes[at];
      const auto put = [&](auto to, auto from) {
        for (size_t at = 0; to.size && at < count; ++at) to[spots[at]] = from[first + at];
      };
      put(csr.relations, edges.relations), put(csr.scores, edges.scores);
      put(csr.values, edges.values), put(csr.times, edges.times);
    }
  }

  Csr csr_;
  int far_bits_;
  std::vector<uint32_t> far_nodes_;   // in key order
  std::vector<uint32_t> first_rows_;  // of each block, and then the number of rows
};

}  // namespace

void Edges::check(BySide<size_t> sizes) const {
  const size_t count = relations.size;
  require(scores.size == count && (values.size == count || values.size == 0) &&
              (times.size == count || times.size == 0),
          "edge arrays differ in length");
  for (int side : {kUser, kItem}) {
    require(sizes[side] <= kMaxNodes, "too many users or items");
    require(nodes[side].size == count, "edge arrays differ in length");
    const auto size = static_cast<uint32_t>(sizes[side]);
    uint32_t any_past = 0;
    for (uint32_t node : nodes[side]) any_past |= node >= size;
    require(!any_past, "an edge has no such node");
  }
}

void sort_into_rows(const Edges& edges, BySide<Keys> keys, BySide<Csr> sides, size_t threads) {
  edges.check({keys[kUser].size, keys[kItem].size});
  require(threads >= 1 && threads <= kMaxThreads, "threads out of range");
  BySide<std::optional<RowSorter>> sorters;
  parallel_for(2, threads, [&](size_t side, size_t) {
    sorters[side].emplace(edges, side, keys[1 - side], sides[side]);
  });
  std::vector<std::vector<uint64_t>> scratch(threads);
  for (const auto& sorter : sorters) {
    parallel_for(sorter->blocks(), threads,
                 [&](size_t block, size_t worker) { sorter->sort_block(block, scratch[worker]); });
  }
  const Csr& users = sides[kUser];
  parallel_for(edges.times.size ? keys[kUser].size : 0, threads, [&](size_t user, size_t) {
    const size_t begin = users.offsets[user], size = users.offsets[user + 1] - begin;
    number_turns({users.times.data + begin, size}, keys[kUser][user], users.turns.data + begin);
  });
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

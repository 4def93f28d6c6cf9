#include "graph/graph.hpp"

#include <algorithm>
#include <numeric>

namespace igmc {
namespace {

constexpr size_t kMaxNodes = INT32_MAX;

void check(const Edges& edges, BySide<size_t> sizes) {
  const size_t count = edges.relations.size;
  require(edges.scores.size == count, "edge arrays differ in length");
  for (int side : {kUser, kItem}) {
    require(sizes[side] <= kMaxNodes, "too many users or items");
    require(edges.nodes[side].size == count, "edge arrays differ in length");
    for (uint32_t node : edges.nodes[side]) require(node < sizes[side], "an edge has no such node");
  }
}

template <class Index, class Less>
std::vector<Index> sorted_indices(size_t count, Less less) {
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), less);
  return order;
}

class RowFiller {
 public:
  explicit RowFiller(Csr csr) : csr_(csr), next_(csr.offsets.begin(), csr.offsets.end()) {}

  void append(uint32_t node, uint32_t neighbour, uint8_t relation, int16_t score) {
    const int64_t at = next_[node]++;
    csr_.nodes[at] = neighbour;
    csr_.relations[at] = relation;
    csr_.scores[at] = score;
  }

 private:
  Csr csr_;
  std::vector<int64_t> next_;
};

// Visiting the rows of `from` in key order leaves each row of `to` sorted by key.
void transpose(Csr from, Keys keys, Csr to) {
  RowFiller filler(to);
  const auto by_key = [&](uint32_t a, uint32_t b) { return keys[a] < keys[b]; };
  for (uint32_t node : sorted_indices<uint32_t>(keys.size, by_key)) {
    for (int64_t at = from.offsets[node]; at < from.offsets[node + 1]; ++at) {
      filler.append(from.nodes[at], node, from.relations[at], from.scores[at]);
    }
  }
}

}  // namespace

void sort_into_rows(const Edges& edges, BySide<Keys> keys, BySide<Csr> sides) {
  check(edges, {keys[kUser].size, keys[kItem].size});
  for (int side : {kUser, kItem}) {
    const auto offsets = sides[side].offsets;
    std::fill(offsets.begin(), offsets.end(), 0);
    for (uint32_t node : edges.nodes[side]) ++offsets[node + 1];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  }
  RowFiller unsorted(sides[kUser]);
  for (size_t e = 0; e < edges.relations.size; ++e) {
    unsorted.append(edges.nodes[kUser][e], edges.nodes[kItem][e], edges.relations[e],
                    edges.scores[e]);
  }
  transpose(sides[kUser], keys[kUser], sides[kItem]);
  transpose(sides[kItem], keys[kItem], sides[kUser]);
}

Graph::Graph(BySide<Keys> keys, BySide<Csr> sides, DenseRows dense)
    : established_{keys[kUser].size, keys[kItem].size}, columns_(dense.columns) {
  for (int side : {kUser, kItem}) {
    require(keys[side].size <= kMaxNodes, "too many users or items");
    keys_[side].assign(keys[side].begin(), keys[side].end());
    rows_[side].resize(keys[side].size);
    moments_[side].resize(keys[side].size);
  }
  for (int side : {kUser, kItem}) {
    const Csr& csr = sides[side];
    require(csr.offsets.size == size(side) + 1 && csr.relations.size == csr.nodes.size &&
                csr.scores.size == csr.nodes.size,
            "graph arrays differ in length");
    for (uint32_t node = 0; node < size(side); ++node) {
      const int64_t begin = csr.offsets[node], end = csr.offsets[node + 1];
      require(0 <= begin && begin <= end && static_cast<size_t>(end) <= csr.nodes.size &&
                  static_cast<size_t>(end - begin) <= size(1 - side),
              "a row of the graph is out of bounds");
      set_row(side, node,
              {csr.nodes.data + begin, csr.relations.data + begin, csr.scores.data + begin, nullptr,
               static_cast<uint32_t>(end - begin)});
    }
  }
  const size_t width = size(kItem) + 1;
  require(
      columns_.size == size(kItem) && dense.cells.size == dense.users.size * width + kDenseWindow,
      "the dense rows have the wrong shape");
  for (uint32_t column : columns_) require(column < width, "a dense column is out of bounds");
  for (size_t slot = 0; slot < dense.users.size; ++slot) {
    require(dense.users[slot] < size(kUser), "a dense row has no such user");
    rows_[kUser][dense.users[slot]].dense = dense.cells.data + slot * width;
  }
}

void Graph::set_row(int side, uint32_t node, Row row) {
  Moments moments;
  for (uint32_t at = 0; at < row.size; ++at) {
    require(row.nodes[at] < size(1 - side), "an edge has no such node");
    require(row.relations[at] < kMaxRelations, "too many rating levels");
    require(at == 0 || precedes(1 - side, row.nodes[at - 1], row.nodes[at]),
            "a row of the graph is unsorted or holds a pair twice");
    moments.add(row.scores[at]);
  }
  rows_[side][node] = row;
  moments_[side][node] = moments;
}

uint32_t Graph::find(int side, uint32_t node, uint32_t neighbour) const {
  const Row& in = row(side, node);
  if (in.size == 0) return 0;
  // Halving without branches, which would be wrong half of the time.
  const uint64_t* keys = keys_[1 - side].data();
  const uint64_t wanted = keys[neighbour];
  uint32_t at = 0;
  for (uint32_t span = in.size; span > 1; span -= span / 2) {
    at += keys[in.nodes[at + span / 2 - 1]] < wanted ? span / 2 : 0;
  }
  for (; at < in.size && keys[in.nodes[at]] == wanted; ++at) {
    if (in.nodes[at] == neighbour) return at;
  }
  return in.size;
}

Graph Graph::edited(BySide<Keys> new_keys, const Edges& edits) const {
  Graph graph = *this;
  for (int side : {kUser, kItem}) {
    auto& keys = graph.keys_[side];
    keys.insert(keys.end(), new_keys[side].begin(), new_keys[side].end());
    graph.rows_[side].resize(keys.size());
    graph.moments_[side].resize(keys.size());
  }
  check(edits, {graph.size(kUser), graph.size(kItem)});
  for (int side : {kUser, kItem}) graph.edit_rows(side, edits);
  return graph;
}

void Graph::edit_rows(int side, const Edges& edits) {
  const auto own = edits.nodes[side], other = edits.nodes[1 - side];
  const auto order = sorted_indices<size_t>(own.size, [&](size_t a, size_t b) {
    return own[a] != own[b] ? own[a] < own[b] : precedes(1 - side, other[a], other[b]);
  });
  auto overlay = std::make_shared<std::vector<EditedRow>>();
  for (size_t next = 0; next < order.size();) {
    const uint32_t node = own[order[next]];
    const Row old = row(side, node);
    EditedRow& merged = overlay->emplace_back();
    uint32_t kept = 0;
    const auto keep_until = [&](uint32_t end) {
      merged.nodes.insert(merged.nodes.end(), old.nodes + kept, old.nodes + end);
      merged.relations.insert(merged.relations.end(), old.relations + kept, old.relations + end);
      merged.scores.insert(merged.scores.end(), old.scores + kept, old.scores + end);
      kept = end;
    };
    while (next < order.size() && own[order[next]] == node) {
      const size_t edit = order[next++];
      if (next < order.size() && own[order[next]] == node && other[order[next]] == other[edit]) {
        continue;
      }
      const auto before = [&](uint32_t a, uint32_t b) { return precedes(1 - side, a, b); };
      keep_until(std::lower_bound(old.nodes + kept, old.nodes + old.size, other[edit], before) -
                 old.nodes);
      if (kept < old.size && old.nodes[kept] == other[edit]) ++kept;
      if (edits.relations[edit] == kNoRating) continue;
      merged.nodes.push_back(other[edit]);
      merged.relations.push_back(edits.relations[edit]);
      merged.scores.push_back(edits.scores[edit]);
    }
    keep_until(old.size);
    set_row(side, node,
            {merged.nodes.data(), merged.relations.data(), merged.scores.data(), nullptr,
             static_cast<uint32_t>(merged.nodes.size())});
  }
  overlays_.push_back(std::move(overlay));
}

}  // namespace igmc

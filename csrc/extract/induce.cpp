#include "extract/induce.hpp"

namespace igmc {
namespace {

constexpr uint32_t kEntriesPerSearch = 48;  // what one binary search costs, in scanned entries
constexpr size_t kLinesAhead = 64;          // of dense rows, or else one gather's rows

IGMC_INLINE void limit_edges(size_t count) {
  require(count <= kMaxSubgraphEdges,
          "a subgraph has over 67 million edges: lower --hops or --max-nodes-per-hop");
}

// Whether reading all of it beats searching it for each item.
IGMC_INLINE bool is_short(const Row& row, size_t items) {
  return row.size < items * kEntriesPerSearch;
}

// A scanned row's edges come in key order, and all others by column. Stored subgraphs fix which
// is which. The target's row is never scanned: the order of its edges must not hint at its length.
IGMC_INLINE bool is_scanned(const Row& row, size_t place, size_t items) {
  return place > 0 && is_short(row, items);
}

struct WriteEdges {
  template <class Isa, class Index>
  static IGMC_INLINE void run(const Edge<Index>* __restrict edges, size_t count,
                              uint8_t* __restrict items, uint8_t* __restrict relations) {
    for (size_t at = 0; at < count; ++at) {
      const Index item = edges[at].item;
      std::memcpy(items + at * sizeof item, &item, sizeof item);
      relations[at] = static_cast<uint8_t>(edges[at].cell - 1);
    }
  }
};

}  // namespace

// What the lookup would gather, for a user without a dense row.
template <class Index>
uint8_t* Inducer::cells_of(const Graph& graph, uint32_t user, Span<const uint32_t> items,
                           EdgeList<Index>& list) {
  const Row& row = graph.row(kUser, user);
  const Index* places = list.lookup.places();
  cells_.assign(items.size + kCompactSlack, 0);
  uint8_t* cells = cells_.data();
  if (is_short(row, items.size)) {
    const uint8_t* by_place = list.scanner.spread(row);
    for (size_t k = 0; k < items.size; ++k) cells[k] = by_place[places[k]];
  } else {
    for (size_t k = 0; k < items.size; ++k) {
      const uint32_t at = graph.find(kUser, user, items[places[k]]);
      cells[k] = at < row.size ? row.relations[at] + 1 : 0;
    }
  }
  return cells;
}

struct Inducer::FindEdges {
  template <class Isa, class Index>
  static IGMC_INLINE void run(Inducer& self, EdgeList<Index>& list, const Graph& graph,
                              const Neighbourhood& chosen, Header& header) {
    const Span<const uint32_t> users{chosen.nodes[kUser].data(), header.users};
    const Span<const uint32_t> items{chosen.nodes[kItem].data(), header.items};
    const Row** rows = room(self.rows_, users.size);
    for (size_t place = 0; place < users.size; ++place) {
      const Row* row = rows[place] = &graph.row(kUser, users[place]);
      __builtin_prefetch(&row->nodes), __builtin_prefetch(&row->size);
    }
    Lookup<Index>& lookup = list.lookup;
    lookup.plan(graph, items);

    const uint8_t** dense = room(self.dense_, users.size + kLookupRows);
    uint32_t* sparse = room(self.sparse_, users.size + 1);
    size_t dense_count = 0, sparse_count = 0;
    for (uint32_t place = 0; place < users.size; ++place) {
      const bool is_dense = (dense[dense_count] = rows[place]->dense);
      sparse[sparse_count] = place;
      dense_count += is_dense;
      sparse_count += !is_dense;
    }
    sparse[sparse_count] = header.users;
    if (dense_count) std::fill_n(dense + dense_count, kLookupRows, dense[dense_count - 1]);
    Index* degrees = room(list.degrees, users.size);
    if (sparse_count) {
      read_sparse_rows<Isa>(self, list, graph, {users, items}, {sparse, sparse_count}, dense_count);
    }

    const size_t lead = std::max(kLookupRows, kLinesAhead / lookup.lines().size);
    for (size_t at = 0; at < std::min(lead, dense_count); ++at) lookup.prefetch(dense[at]);
    const Index* places = lookup.places();
    const Edge<Index>* sparse_edges = list.sparse_edges.data();
    size_t count = 0;
    for (size_t place = 0, next = 0; place < users.size; limit_edges(count)) {
      Edge<Index>* edges = room(list.edges, count + kLookupRows * items.size + kCompactSlack);
      if (place == *sparse) {
        const size_t degree = degrees[place++];
        std::memcpy(edges + count, sparse_edges, degree * sizeof *edges);
        count += degree, sparse_edges += degree, ++sparse;
        continue;
      }
      const size_t first = next % kLookupRows, end = std::min(kLookupRows, first + *sparse - place);
      if (first == 0) lookup.gather(Isa{}, dense + next);
      if (place == 0) lookup.cells(0)[0] = 0;
      for (size_t row = first; row < end; ++row, ++next) {
        if (next + lead < dense_count) lookup.prefetch(dense[next + lead]);
        const size_t degree = compact(Isa{}, lookup.cells(row), places, items.size, edges + count);
        degrees[place++] = static_cast<Index>(degree);
        count += degree;
      }
    }
    header.edges = static_cast<uint32_t>(count);
  }

  // Gives the degrees and sparse_edges of the users at these places, and fetches the dense rows.
  template <class Isa, class Index>
  static IGMC_INLINE void read_sparse_rows(Inducer& self, EdgeList<Index>& list, const Graph& graph,
                                           BySide<Span<const uint32_t>> nodes,
                                           Span<const uint32_t> places, size_t dense_count) {
    const auto items = nodes[kItem];
    Row* scanned = room(self.scanned_, places.size + 1);
    uint8_t* are_scanned = room(self.are_scanned_, places.size);
    size_t count = 0;
    for (size_t at = 0; at < places.size; ++at) {
      scanned[count] = *self.rows_[places[at]];
      count += are_scanned[at] = is_scanned(scanned[count], places[at], items.size);
    }
    Ahead ahead({scanned, count}, {self.dense_.data(), dense_count}, list.lookup.lines());
    ahead.start();
    list.scanner.mark(graph, items);
    for (size_t at = 0, edges = 0; at < places.size; ++at) {
      const uint32_t place = places[at];
      Edge<Index>* out = room(list.sparse_edges, edges + items.size + kCompactSlack) + edges;
      size_t degree;
      if (are_scanned[at]) {
        degree = list.scanner.scan(Isa{}, *scanned++, ahead, out);
      } else {
        uint8_t* cells = self.cells_of(graph, nodes[kUser][place], items, list);
        if (place == 0) cells[0] = 0;
        degree = compact(Isa{}, cells, list.lookup.places(), items.size, out);
      }
      list.degrees[place] = static_cast<Index>(degree);
      limit_edges(edges += degree);
    }
    list.scanner.unmark();
  }
};

Header Inducer::find_edges(const Graph& graph, const Neighbourhood& chosen) {
  Header header{static_cast<uint32_t>(chosen.nodes[kUser].size()),
                static_cast<uint32_t>(chosen.nodes[kItem].size()), 0, 0};
  require(header.nodes() <= kMaxSubgraphNodes,
          "a subgraph has over 1,048,576 nodes: lower --hops or --max-nodes-per-hop");
  header.inputs = chosen.inputs[kUser].size() / header.users;
  header.with_index_type([&](auto index) {
    dispatch<FindEdges>(*this, std::get<EdgeList<decltype(index)>>(lists_), graph, chosen, header);
  });
  return header;
}

Header Inducer::induce(const Graph& graph, uint32_t max_edges, Neighbourhood& chosen) {
  if (max_edges == UINT32_MAX) return find_edges(graph, chosen);
  list_joining_order(chosen);
  keep_prefix(size_t{max_edges} + 2, chosen);  // each node but the targets brings an edge
  const Header header = find_edges(graph, chosen);
  if (header.edges <= max_edges) return header;
  keep_prefix(prefix_that_fits(header, max_edges), chosen);
  return find_edges(graph, chosen);
}

void Inducer::list_joining_order(const Neighbourhood& chosen) {
  for (auto& turns : turns_) turns.clear();
  const size_t count = chosen.nodes[kUser].size() + chosen.nodes[kItem].size();
  for (uint32_t turn = 0, hop = 0; turn < count;) {
    const uint32_t turn_before = turn;
    for (int side : {kUser, kItem}) {
      const size_t next = turns_[side].size();
      if (next < chosen.labels[side].size() && chosen.labels[side][next] / 2 == hop) {
        turns_[side].push_back(turn++);
      }
    }
    hop += turn == turn_before;
  }
}

void Inducer::keep_prefix(size_t count, Neighbourhood& chosen) const {
  for (int side : {kUser, kItem}) {
    const auto& turns = turns_[side];
    const size_t kept = std::lower_bound(turns.begin(), turns.end(), count) - turns.begin();
    chosen.inputs[side].resize(chosen.inputs[side].size() / chosen.nodes[side].size() * kept);
    chosen.nodes[side].resize(kept);
    chosen.labels[side].resize(kept);
  }
}

size_t Inducer::prefix_that_fits(const Header& header, uint32_t max_edges) {
  edges_brought_.assign(header.nodes(), 0);
  header.with_index_type([&](auto index) {
    const auto& list = std::get<EdgeList<decltype(index)>>(lists_);
    for (size_t user = 0, edge = 0; user < header.users; ++user) {
      for (const size_t end = edge + list.degrees[user]; edge < end; ++edge) {
        ++edges_brought_[std::max(turns_[kUser][user], turns_[kItem][list.edges[edge].item])];
      }
    }
  });
  size_t count = 0;
  for (size_t edges = 0; (edges += edges_brought_[count]) <= max_edges;) ++count;
  return count;
}

void Inducer::pack(const Header& header, const Neighbourhood& chosen, uint8_t* out) const {
  const auto append = [&](const auto* values, size_t count) {
    if (count) std::memcpy(out, values, count * sizeof *values);
    out += count * sizeof *values;
  };
  append(&header, 1);
  for (const auto& labels : chosen.labels) append(labels.data(), labels.size());
  for (const auto& inputs : chosen.inputs) append(inputs.data(), inputs.size());
  header.with_index_type([&](auto index) {
    const auto& list = std::get<EdgeList<decltype(index)>>(lists_);
    append(list.degrees.data(), header.users);
    dispatch<WriteEdges>(list.edges.data(), header.edges, out, out + header.edges * sizeof index);
  });
}

}  // namespace igmc

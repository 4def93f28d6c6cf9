#include "extract/induce.hpp"

namespace igmc {
namespace {

constexpr uint32_t kEntriesPerSearch = 48;  // what one binary search costs, in scanned entries
constexpr size_t kRowsAhead = 3;

}  // namespace

struct Inducer::FindEdges {
  template <class Isa, class Index>
  static IGMC_INLINE void run(Inducer& self, EdgeList<Index>& list, const Graph& graph,
                              const Neighbourhood& chosen, Header& header) {
    const uint32_t* users = chosen.nodes[kUser].data();
    const uint32_t* items = chosen.nodes[kItem].data();
    const uint32_t item_count = header.items;
    Index* degrees = room(list.degrees, header.users);
    Scanner<Index>& scanner = list.scanner;
    scanner.mark(graph, {items, item_count});
    Lookup<Index>& lookup = list.lookup;
    lookup.plan(Isa{}, graph, items, item_count);

    size_t edges = 0;
    for (size_t first = 0; first < header.users; first += kLookupRows) {
      const size_t rows = std::min(kLookupRows, header.users - first);
      typename Lookup<Index>::Copy copies[kLookupRows];
      size_t copy_count = 0;
      for (size_t place = first; place < first + rows; ++place) {
        if (place + kLookupRows < header.users) {
          __builtin_prefetch(&graph.row(kUser, users[place + kLookupRows]));
        }
        const Row& row = graph.row(kUser, users[place]);
        if (is_scanned(row, place, item_count)) continue;
        uint8_t* cells = lookup.cells(place - first);
        if (row.dense) {
          copies[copy_count++] = {row.dense, cells};
        } else if (is_short(row, item_count)) {
          const uint8_t* by_place = scanner.spread(row);
          for (uint32_t k = 0; k < lookup.size(); ++k) cells[k] = by_place[lookup.place(k)];
        } else {
          for (uint32_t k = 0; k < lookup.size(); ++k) {
            const uint32_t at = graph.find(kUser, users[place], items[lookup.place(k)]);
            cells[k] = at < row.size ? row.relations[at] + 1 : 0;
          }
        }
      }
      lookup.gather(Isa{}, copies, copy_count);
      if (first == 0) lookup.cells(0)[0] = 0;
      const size_t most = edges + rows * item_count + kLookupSlack;
      Index* out_items = room(list.items, most);
      uint8_t* relations = room(self.relations_, most);
      for (size_t place = first; place < first + rows; ++place) {
        if (place + kRowsAhead < header.users) {
          const Row& coming = graph.row(kUser, users[place + kRowsAhead]);
          if (!coming.dense) prefetch(coming);
        }
        const Row& row = graph.row(kUser, users[place]);
        const size_t found = is_scanned(row, place, item_count)
                                 ? scanner.scan(Isa{}, row, out_items + edges, relations + edges)
                                 : lookup.compact(Isa{}, lookup.cells(place - first),
                                                  out_items + edges, relations + edges);
        degrees[place] = static_cast<Index>(found);
        edges += found;
      }
      require(edges <= kMaxSubgraphEdges,
              "a subgraph has over 67 million edges: lower --hops or --max-nodes-per-hop");
    }
    scanner.unmark();
    header.edges = static_cast<uint32_t>(edges);
  }

  // The target's row never is: the order of its edges must not hint at its length.
  static IGMC_INLINE bool is_scanned(const Row& row, size_t place, uint32_t item_count) {
    return place > 0 && !row.dense && is_short(row, item_count);
  }

  // Whether reading all of it beats searching it for each item.
  static IGMC_INLINE bool is_short(const Row& row, uint32_t item_count) {
    return row.size < item_count * kEntriesPerSearch;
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
        ++edges_brought_[std::max(turns_[kUser][user], turns_[kItem][list.items[edge]])];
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
    append(list.items.data(), header.edges);
  });
  append(relations_.data(), header.edges);
}

}  // namespace igmc

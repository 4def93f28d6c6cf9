#include "extract/induce.hpp"

#include <type_traits>

#include "simd.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace igmc {
namespace {

constexpr size_t kSlack = 32;  // the loops below write past the last edge that they keep
constexpr uint32_t kEntriesPerSearch = 48;  // what one binary search costs, in scanned entries
constexpr size_t kRowsAhead = 4;

// Lists the places and relations of the cells that hold a rating. Returns how many.
template <class Isa, class Index>
IGMC_INLINE size_t compact(Isa, const uint8_t* cells, size_t count, Index* items,
                           uint8_t* relations) {
  size_t found = 0;
  for (size_t at = 0; at < count; ++at) {
    const uint8_t cell = cells[at];
    items[found] = static_cast<Index>(at);
    relations[found] = cell - 1;
    found += cell != 0;
  }
  return found;
}

#if defined(__x86_64__)
// For each byte, the places of its set bits.
constexpr auto kSetBits = [] {
  std::array<uint64_t, 256> table{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (int bit = 7; bit >= 0; --bit) {
      if (byte >> bit & 1) table[byte] = table[byte] << 8 | bit;
    }
  }
  return table;
}();

// Eight cells at a step. Those past `count` must be empty.
IGMC_AVX2 inline size_t compact(Avx2, const uint8_t* cells, size_t count, uint8_t* items,
                                uint8_t* relations) {
  size_t found = 0;
  for (size_t at = 0; at < count; at += 8) {
    const __m128i eight = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(cells + at));
    const unsigned rated = _mm_movemask_epi8(_mm_cmpeq_epi8(eight, _mm_setzero_si128())) ^ 0xffff;
    const uint64_t places = kSetBits[rated] + at * 0x0101010101010101;
    std::memcpy(items + found, &places, 8);
    _mm_storel_epi64(reinterpret_cast<__m128i*>(relations + found),
                     _mm_shuffle_epi8(_mm_sub_epi8(eight, _mm_set1_epi8(1)),
                                      _mm_cvtsi64_si128(kSetBits[rated])));
    found += __builtin_popcount(rated);
  }
  return found;
}
#endif

// Copies the chosen columns of a dense row. `count` is a multiple of eight.
IGMC_INLINE void gather(const uint8_t* __restrict dense, const uint32_t* __restrict columns,
                        size_t count, uint8_t* __restrict cells) {
  for (size_t at = 0; at < count; at += 8) {
    uint64_t eight = 0;
#pragma GCC unroll 8
    for (int k = 0; k < 8; ++k) eight |= uint64_t{dense[columns[at + k]]} << (8 * k);
    std::memcpy(cells + at, &eight, 8);
  }
}

template <class Index>
IGMC_INLINE size_t scan(const Row row, const Index* marks, Index* items, uint8_t* relations) {
  size_t found = 0;
#pragma GCC unroll 4
  for (uint32_t at = 0; at < row.size; ++at) {
    const Index mark = marks[row.nodes[at]];
    items[found] = mark - 1;
    relations[found] = row.relations[at];
    found += mark != 0;
  }
  return found;
}

}  // namespace

struct Inducer::FindEdges {
  template <class Isa, class Index>
  static IGMC_INLINE void run(Inducer& self, EdgeList<Index>& list, const Graph& graph,
                              const Neighbourhood& chosen, Header& header) {
    const uint32_t* users = chosen.nodes[kUser].data();
    const uint32_t* items = chosen.nodes[kItem].data();
    const uint32_t item_count = header.items, padded = (item_count + 7) / 8 * 8;
    Index* marks = room(list.marks, graph.size(kItem));
    Index* degrees = room(list.degrees, header.users);
    uint32_t* columns = room(self.columns_, padded);
    uint8_t* cells = room(self.cells_, padded);
    for (uint32_t k = 0; k < item_count; ++k) {
      marks[items[k]] = static_cast<Index>(k + 1);
      columns[k] = graph.column(items[k]);
    }
    std::fill(columns + item_count, columns + padded, graph.column(UINT32_MAX));
    std::fill(cells + item_count, cells + padded, 0);

    size_t edges = 0;
    for (uint32_t place = 0; place < header.users; ++place) {
      if (place + 2 * kRowsAhead < header.users) {
        __builtin_prefetch(&graph.row(kUser, users[place + 2 * kRowsAhead]));
      }
      if (place + kRowsAhead < header.users) {
        prefetch(graph.row(kUser, users[place + kRowsAhead]), item_count);
      }
      const Row& row = graph.row(kUser, users[place]);
      Index* out_items = room(list.items, edges + item_count + kSlack) + edges;
      uint8_t* out_relations = room(self.relations_, edges + item_count + kSlack) + edges;
      size_t found;
      // The target's row is never scanned: the order of its edges must not hint at its length.
      if (place > 0 && is_scanned(row, item_count)) {
        found = scan(row, marks, out_items, out_relations);
      } else {
        if (row.dense) {
          gather(row.dense, columns, padded, cells);
        } else {
          for (uint32_t k = 0; k < item_count; ++k) {
            const uint32_t at = graph.find(kUser, users[place], items[k]);
            cells[k] = at < row.size ? row.relations[at] + 1 : 0;
          }
        }
        if (place == 0) cells[0] = 0;
        found = compact(Isa{}, cells, item_count, out_items, out_relations);
      }
      degrees[place] = static_cast<Index>(found);
      edges += found;
      require(edges <= kMaxSubgraphEdges,
              "a subgraph has over 67 million edges: lower --hops or --max-nodes-per-hop");
    }
    for (uint32_t k = 0; k < item_count; ++k) marks[items[k]] = 0;
    header.edges = static_cast<uint32_t>(edges);
  }

  static IGMC_INLINE bool is_scanned(const Row& row, uint32_t item_count) {
    return row.dense ? row.size < item_count / 2 : row.size < item_count * kEntriesPerSearch;
  }

  static IGMC_INLINE void prefetch(const Row& row, uint32_t item_count) {
    if (is_scanned(row, item_count)) {
      for (uint32_t at = 0; at < std::min(row.size, 128u); at += 16) {
        __builtin_prefetch(row.nodes + at);
      }
      __builtin_prefetch(row.relations);
    }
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

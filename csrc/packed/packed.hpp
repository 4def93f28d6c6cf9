// One subgraph as bytes: what extraction writes, shards hold and the model reads.
//
//   header      users, items, edges, inputs per node: four little-endian uint32
//   labels      uint8 [users + items]
//   inputs      int8  [users + items, inputs per node], in units of 1 / kInputUnit
//   degrees     Index [users]
//   items       Index [edges], user by user
//   relations   uint8 [edges]
//
// Users precede items, and each side starts with its target. Index is the narrowest of uint8,
// uint16 and uint32 that holds the number of items.
#pragma once

#include <cstring>

#include "support.hpp"

namespace igmc {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

constexpr uint32_t kMaxSubgraphNodes = 1 << 20;
constexpr uint32_t kMaxSubgraphEdges = 1 << 26;
constexpr uint32_t kMaxInputs = 64;
constexpr int kInputUnit = 32;

struct Header {
  uint32_t users, items, edges, inputs;

  size_t nodes() const { return size_t{users} + items; }
  size_t index_bytes() const { return items <= UINT8_MAX ? 1 : items <= UINT16_MAX ? 2 : 4; }

  size_t labels_at() const { return sizeof(Header); }
  size_t inputs_at() const { return labels_at() + nodes(); }
  size_t degrees_at() const { return inputs_at() + nodes() * inputs; }
  size_t items_at() const { return degrees_at() + users * index_bytes(); }
  size_t relations_at() const { return items_at() + edges * index_bytes(); }
  size_t bytes() const { return relations_at() + edges; }

  // Calls visit(Index{}).
  template <class Visit>
  __attribute__((always_inline)) auto with_index_type(Visit visit) const {
    if (index_bytes() == 1) return visit(uint8_t{});
    if (index_bytes() == 2) return visit(uint16_t{});
    return visit(uint32_t{});
  }
};

// Packed subgraphs side by side, as in an Arrow binary column.
struct PackedBatch {
  Span<const uint8_t> bytes;
  Span<const int64_t> offsets;

  size_t size() const { return offsets.size ? offsets.size - 1 : 0; }

  // Checks that the subgraph lies inside the batch and is as long as its header says.
  Header header(size_t index) const {
    const int64_t begin = offsets[index], end = offsets[index + 1];
    require(0 <= begin && begin <= end && static_cast<size_t>(end) <= bytes.size &&
                static_cast<size_t>(end - begin) >= sizeof(Header),
            "damaged subgraph: it lies outside its batch");
    Header header;
    std::memcpy(&header, bytes.data + begin, sizeof header);
    require(header.users > 0 && header.items > 0 && header.nodes() <= kMaxSubgraphNodes &&
                header.edges <= kMaxSubgraphEdges && header.inputs <= kMaxInputs &&
                header.bytes() == static_cast<size_t>(end - begin),
            "damaged subgraph: its header does not match its length");
    return header;
  }
};

}  // namespace igmc

#include "packed/unpack.hpp"

#include <algorithm>

#include "packed/coins.hpp"
#include "simd.hpp"

namespace igmc {
namespace {

template <class Index>
IGMC_INLINE uint32_t read_index(const uint8_t* bytes, size_t at) {
  Index index;
  std::memcpy(&index, bytes + at * sizeof index, sizeof index);
  return index;
}

IGMC_INLINE bool all_below(const uint8_t* values, size_t count, uint32_t bound) {
  uint8_t largest = 0;
  for (size_t at = 0; at < count; ++at) largest = std::max(largest, values[at]);
  return count == 0 || largest < bound;
}

struct ReadNodes {
  template <class Isa>
  static IGMC_INLINE void run(const Header header, const uint8_t* bytes, Unpacked& out) {
    uint8_t* labels = room(out.labels, header.nodes());
    float* inputs = room(out.inputs, header.nodes() * header.inputs + Isa::kLanes);
    const auto* packed_inputs = reinterpret_cast<const int8_t*>(bytes + header.inputs_at());
    const size_t users = header.users, width = header.inputs;
    const struct {
      size_t from, to, count;
    } runs[] = {
        {0, 0, 1}, {users, 1, 1}, {1, 2, users - 1}, {users + 1, users + 1, header.items - 1}};
    for (const auto [from, to, count] : runs) {
      std::copy_n(bytes + header.labels_at() + from, count, labels + to);
      for (size_t k = 0; k < count * width; ++k) {
        inputs[to * width + k] = packed_inputs[from * width + k] * (1.0f / kInputUnit);
      }
    }
    out.common_inputs = used_width<Isa::kLanes>(inputs, header.nodes(), width);
  }

  template <int Lanes>
  static IGMC_INLINE uint32_t used_width(const float* inputs, size_t nodes, size_t width) {
    using F = Floats<Lanes>;
    int32_t any_bits[kMaxInputs];
    for (size_t column = 0; column < width; column += Lanes) {
      typename F::Integers bits = {};
      for (size_t node = kTargets; node < nodes; ++node) {
        bits |= (typename F::Integers)F::at(inputs + node * width + column);
      }
      std::memcpy(any_bits + column, &bits, sizeof bits);
    }
    while (width > 0 && any_bits[width - 1] == 0) --width;
    return static_cast<uint32_t>(width);
  }
};

struct ReadEdges {
  template <class Isa, class Index>
  static IGMC_INLINE void run(Index, const Header header, const uint8_t* bytes, const Shape& shape,
                              Unpacked& out) {
    require(all_below(bytes + header.labels_at(), header.nodes(), shape.labels),
            "damaged subgraph: a node label is out of range");
    require(all_below(out.relations, header.edges, shape.relations),
            "damaged subgraph: a relation is out of range");
    constexpr size_t kBlock = 16;  // filling whole blocks spares a branch on each degree
    uint32_t* users = room(out.users, header.edges + kBlock);
    size_t filled = 0;
    for (uint32_t user = 0; user < header.users; ++user) {
      const size_t end = filled + read_index<Index>(bytes + header.degrees_at(), user);
      require(end <= header.edges, "damaged subgraph: its degrees exceed its edges");
      for (; filled < end; filled += kBlock) std::fill_n(users + filled, kBlock, user + (user > 0));
      filled = end;
    }
    require(filled == header.edges, "damaged subgraph: its edges exceed its degrees");

    uint32_t* items = room(out.items, header.edges);
    const uint8_t* packed_items = bytes + header.items_at();
    uint32_t largest = 0;
    for (size_t edge = 0; edge < header.edges; ++edge) {
      const uint32_t item = read_index<Index>(packed_items, edge);
      largest = std::max(largest, item);
      items[edge] = item + (item > 0 ? header.users : 1);
    }
    require(largest < header.items, "damaged subgraph: an edge has no such item");
  }
};

struct DropEdges {
  template <class Isa>
  static IGMC_INLINE void run(const double rate, const uint64_t seed, Unpacked& out) {
    static_assert(kToUser == 1 && kToItem == 2);
    const Coins coins(seed, rate);
    uint8_t* directions = out.directions.data();
    for (uint32_t edge = 0, edges = out.edges; edge < edges; ++edge) {
      directions[edge] = coins.toss_two(edge);
    }
  }
};

}  // namespace

void Unpacked::read(const PackedBatch& batch, size_t index, const Shape& shape,
                    const EdgeDropout& dropout) {
  const Header header = batch.header(index);
  require(header.inputs == shape.inputs, "the subgraphs' node inputs do not fit the model");
  const uint8_t* bytes = batch.bytes.data + batch.offsets[index];
  nodes = static_cast<uint32_t>(header.nodes());
  edges = header.edges;
  relations = bytes + header.relations_at();
  dispatch<ReadNodes>(header, bytes, *this);
  header.with_index_type(
      [&](auto type) { dispatch<ReadEdges>(type, header, bytes, shape, *this); });
  std::fill_n(room(directions, edges), edges, kToUser | kToItem);
  if (dropout.rate == 0) return;
  require(dropout.rate > 0 && dropout.rate <= 1 && dropout.seeds.size == batch.size(),
          "edge dropout needs a rate from 0 to 1 and a seed for each subgraph");
  dispatch<DropEdges>(dropout.rate, dropout.seeds[index], *this);
}

JoinedBatch::JoinedBatch(const PackedBatch& batch, const Shape& shape, const EdgeDropout& dropout)
    : first_nodes{0}, first_edges{0} {
  size_t most_edges = 1;
  for (size_t index = 0; index < batch.size(); ++index) most_edges += 2 * batch.header(index).edges;
  relations.resize(most_edges);
  ends.resize(2 * most_edges);
  int64_t *sources = ends.data(), *targets = sources + most_edges;
  Unpacked one;
  size_t count = 0;
  for (size_t index = 0; index < batch.size(); ++index) {
    one.read(batch, index, shape, dropout);
    const int64_t first = first_nodes.back();
    labels.insert(labels.end(), one.labels.begin(), one.labels.begin() + one.nodes);
    inputs.insert(inputs.end(), one.inputs.begin(), one.inputs.begin() + one.nodes * shape.inputs);
    for (const uint8_t direction : {kToItem, kToUser}) {
      const auto& from = direction == kToItem ? one.users : one.items;
      const auto& to = direction == kToItem ? one.items : one.users;
      for (size_t edge = 0; edge < one.edges; ++edge) {
        sources[count] = first + from[edge];
        targets[count] = first + to[edge];
        relations[count] = one.relations[edge];
        count += (one.directions[edge] & direction) != 0;
      }
    }
    first_nodes.push_back(first + one.nodes);
    first_edges.push_back(count);
  }
  std::copy_n(targets, count, sources + count);
  ends.resize(2 * count);
  relations.resize(count);
}

}  // namespace igmc

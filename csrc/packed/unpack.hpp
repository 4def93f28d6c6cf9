// Reads packed subgraphs back, trusting none of their bytes, and applies edge dropout.
#pragma once

#include "packed/packed.hpp"

namespace igmc {

// What the model expects of every subgraph.
struct Shape {
  uint32_t labels, relations, inputs;
};

// Whether a directed edge is dropped is a hash of its subgraph's seed and its place.
struct EdgeDropout {
  double rate = 0;
  Span<const uint64_t> seeds;  // one for each subgraph, unless the rate is 0
};

constexpr uint8_t kToUser = 1, kToItem = 2;

constexpr uint32_t kTargets = 2;

// Nodes are numbered target user, target item, other users, other items.
struct Unpacked {
  uint32_t nodes = 0, edges = 0;
  uint32_t common_inputs = 0;  // beyond so many, only the targets' inputs differ from 0
  std::vector<uint8_t> labels;
  std::vector<float> inputs;           // [nodes, inputs per node]
  std::vector<uint32_t> users, items;  // the ends of each edge
  const uint8_t* relations = nullptr;
  std::vector<uint8_t> directions;  // those of kToUser and kToItem that dropout kept

  void read(const PackedBatch& batch, size_t index, const Shape& shape, const EdgeDropout& dropout);
};

// Many subgraphs as one graph of directed edges, which is how PyG takes them.
struct JoinedBatch {
  std::vector<int64_t> first_nodes, first_edges;  // of each subgraph, then the totals
  std::vector<int64_t> labels, relations;
  std::vector<int64_t> ends;  // [2, edges]: sources, then targets
  std::vector<float> inputs;

  JoinedBatch(const PackedBatch& batch, const Shape& shape, const EdgeDropout& dropout);
};

}  // namespace igmc

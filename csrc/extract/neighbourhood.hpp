// The nodes chosen for one pair, and the bounds on that choice.
#pragma once

#include <algorithm>

#include "graph/graph.hpp"

namespace igmc {

constexpr uint32_t kMaxHops = 8;

struct Bounds {
  uint32_t hops = 1;
  double sample_ratio = 1;
  uint32_t max_nodes_per_hop = UINT32_MAX;
  uint32_t max_edges = UINT32_MAX;

  uint32_t kept_of(uint32_t fringe) const {
    return std::min(static_cast<uint32_t>(sample_ratio * fringe), max_nodes_per_hop);
  }
};

// On each side the target comes first, then each hop in the order in which it was chosen.
struct Neighbourhood {
  BySide<std::vector<uint32_t>> nodes;
  BySide<std::vector<uint8_t>> labels;  // 2 * hop + side
  BySide<std::vector<int8_t>> inputs;   // [nodes, inputs per node]; empty without a guide

  void start(BySide<uint32_t> targets) {
    for (int side : {kUser, kItem}) {
      nodes[side].assign(1, targets[side]);
      labels[side].assign(1, static_cast<uint8_t>(side));
      inputs[side].clear();
    }
  }

  void label_new_nodes(uint32_t hop) {
    for (int side : {kUser, kItem}) {
      labels[side].resize(nodes[side].size(), static_cast<uint8_t>(2 * hop + side));
    }
  }
};

}  // namespace igmc

// A subgraph's directed edges, in groups that share their relation and their receiver.
#pragma once

#include "packed/unpack.hpp"

namespace igmc {

// Above this, a matrix for each relation would not stay in cache.
constexpr uint32_t kMaxRelationMatrices = 16;

// The last layer runs at the targets alone, and the one before it only at the nodes that they hear.
enum Reach { kToTargets, kToHeard, kToAll, kReaches };

struct Inbox {
  // One relation's groups. Each reach needs only those before its end.
  struct Section {
    uint32_t relation, first, ends[kReaches];
  };

  uint32_t nodes = 0;
  std::vector<uint32_t> order;  // the targets, the nodes that they hear, and the rest
  uint32_t reached[kReaches];   // how many of those
  std::vector<float> scales;    // of each node's sum

  // Where nodes hear few relations, the groups go relation by relation, and else node by node.
  bool by_relation = false;
  std::vector<Section> sections;       // if by relation
  std::vector<uint32_t> first_groups;  // if not: of each node in order, then the end

  std::vector<uint32_t> receivers, relations;  // of each group
  std::vector<uint32_t> first_pairs;           // of each group, then the end

  // Senders come in pairs, and a group of odd size ends with the blank node, whose number is
  // `nodes`. A sum then needs no branch on the groups' sizes, which no processor can predict.
  std::vector<uint32_t> senders;
  std::vector<uint8_t> opens;  // whether each pair is the first of its group

  // A counting sort. With `normalise`, a node's scale is 1 / sqrt(messages + 3), and otherwise 1.
  void fill(const Unpacked& subgraph, uint32_t relation_count, bool normalise,
            std::vector<uint32_t>& scratch);
};

}  // namespace igmc

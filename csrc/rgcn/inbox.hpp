// A subgraph's directed edges, grouped by receiving node and then by relation.
#pragma once

#include "extract/unpack.hpp"

namespace igmc {

struct Inbox {
  struct Group {
    uint32_t end;  // in senders; it begins where the group before it ends
    uint32_t relation;
  };

  uint32_t nodes = 0;
  std::vector<uint32_t> first_groups;  // of each node, then the end; group 0 is an empty start
  std::vector<Group> groups;
  std::vector<uint32_t> senders;
  std::vector<float> scales;  // of each node's sum

  // A counting sort. With `normalise`, a node's scale is 1 / sqrt(messages + 3), and otherwise 1.
  void fill(const Unpacked& subgraph, uint32_t relations, bool normalise,
            std::vector<uint32_t>& scratch);
};

}  // namespace igmc

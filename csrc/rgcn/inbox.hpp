// A subgraph's directed edges, grouped by receiving node and then by relation.
#pragma once

#include "packed/unpack.hpp"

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

  // The last layer runs at the targets alone, so the one before it needs only the nodes that they
  // hear: the targets and then these, with the targets' senders as places in that list.
  std::vector<uint32_t> heard, heard_senders;

  // A counting sort. With `normalise`, a node's scale is 1 / sqrt(messages + 3), and otherwise 1.
  void fill(const Unpacked& subgraph, uint32_t relations, bool normalise,
            std::vector<uint32_t>& scratch);

 private:
  void list_heard(uint32_t* places);
};

}  // namespace igmc

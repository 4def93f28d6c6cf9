#include "rgcn/twins.hpp"

#include <algorithm>

namespace igmc {

void merge_twins(Unpacked& subgraph, uint32_t relations, std::vector<uint32_t>& scratch) {
  constexpr uint32_t kFewLeavesAbove = 6;  // edges per node
  const size_t nodes = subgraph.nodes, edges = subgraph.edges;
  if (edges > kFewLeavesAbove * nodes) return;
  // A node is of a kind if it hears nothing, or hears one relation from the opposite target.
  const size_t kinds = kTargets * (relations + 1);
  uint32_t* heard = room(scratch, 2 * nodes + kinds);
  uint32_t *last_heard = heard + nodes, *first_of_kind = last_heard + nodes;
  std::fill_n(heard, 2 * nodes + kinds, 0);
  uint32_t *users = subgraph.users.data(), *items = subgraph.items.data();
  uint8_t *directions = subgraph.directions.data(), *labels = subgraph.labels.data();
  for (uint32_t edge = 0; edge < edges; ++edge) {
    const bool to_user = directions[edge] & kToUser, to_item = directions[edge] & kToItem;
    heard[users[edge]] += to_user;
    heard[items[edge]] += to_item;
    last_heard[users[edge]] = to_user ? edge : last_heard[users[edge]];
    last_heard[items[edge]] = to_item ? edge : last_heard[items[edge]];
  }

  uint32_t* const renamed = heard;
  renamed[0] = 0, renamed[1] = 1;
  uint32_t kept = kTargets;
  for (uint32_t node = kTargets; node < nodes; ++node) {
    const uint32_t edge = last_heard[node], side = labels[node] % 2;
    const bool is_deaf = heard[node] == 0;
    if (is_deaf || (heard[node] == 1 && (side ? users[edge] == 0 : items[edge] == 1))) {
      uint32_t& first =
          first_of_kind[kTargets * (is_deaf ? relations : subgraph.relations[edge]) + side];
      if (first != 0 && labels[first] == labels[node]) {
        if (!is_deaf) directions[edge] &= side ? kToUser : kToItem;
        renamed[node] = first;
        continue;
      }
      first = kept;
    }
    labels[kept] = labels[node];
    renamed[node] = kept++;
  }
  for (size_t edge = 0; edge < edges; ++edge) {
    users[edge] = renamed[users[edge]];
    items[edge] = renamed[items[edge]];
  }
  subgraph.nodes = kept;
}

}  // namespace igmc

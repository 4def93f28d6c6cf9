#include "rgcn/inbox.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "simd.hpp"

namespace igmc {
namespace {

// Dropped edges go to bins past the real ones. With one bin, each would wait for the one before.
constexpr uint32_t kDiscardBins = 16;

struct AssignBins {
  template <class Isa>
  static IGMC_INLINE void run(const Unpacked& subgraph, const uint32_t relations,
                              uint32_t* __restrict user_bins, uint32_t* __restrict item_bins) {
    const uint32_t *users = subgraph.users.data(), *items = subgraph.items.data();
    const uint8_t *levels = subgraph.relations, *directions = subgraph.directions.data();
    const uint32_t edges = subgraph.edges, real_bins = subgraph.nodes * relations;
    for (uint32_t edge = 0; edge < edges; ++edge) {
      const uint32_t discard = real_bins + edge % kDiscardBins, kept = directions[edge];
      const uint32_t at_user = users[edge] * relations + levels[edge];
      const uint32_t at_item = items[edge] * relations + levels[edge];
      user_bins[edge] = kept & kToUser ? at_user : discard;
      item_bins[edge] = kept & kToItem ? at_item : discard;
    }
  }
};

}  // namespace

void Inbox::fill(const Unpacked& subgraph, uint32_t relations, bool normalise,
                 std::vector<uint32_t>& scratch) {
  nodes = subgraph.nodes;
  const size_t edges = subgraph.edges, real_bins = size_t{nodes} * relations;
  uint32_t* next = room(scratch, real_bins + kDiscardBins + 2 * edges);
  uint32_t *user_bins = next + real_bins + kDiscardBins, *item_bins = user_bins + edges;
  dispatch<AssignBins>(subgraph, relations, user_bins, item_bins);
  std::fill(next, user_bins, 0);
  for (size_t edge = 0; edge < edges; ++edge) {
    ++next[user_bins[edge]];
    ++next[item_bins[edge]];
  }

  uint32_t* first = room(first_groups, size_t{nodes} + 1);
  Group* group = room(groups, std::min(real_bins, 2 * edges) + 2);
  float* scale = room(scales, nodes);
  uint32_t group_count = 1, total = 0, *bin = next;
  group[0] = {0, 0};
  for (uint32_t node = 0; node < subgraph.nodes; ++node) {
    first[node] = group_count;
    const uint32_t before = total;
    for (uint32_t relation = 0; relation < relations; ++relation, ++bin) {
      const uint32_t count = *bin;
      *bin = total;
      total += count;
      group[group_count] = {total, relation};
      group_count += count != 0;
    }
    scale[node] = normalise ? 1 / std::sqrt(static_cast<float>(total - before + 3)) : 1;
  }
  first[nodes] = group_count;
  for (; bin < user_bins; ++bin) total += std::exchange(*bin, total);

  uint32_t* sender = room(senders, 2 * edges);
  const uint32_t *users = subgraph.users.data(), *items = subgraph.items.data();
  for (size_t edge = 0; edge < edges; ++edge) {
    sender[next[user_bins[edge]]++] = items[edge];
    sender[next[item_bins[edge]]++] = users[edge];
  }
  list_heard(room(scratch, nodes));
}

void Inbox::list_heard(uint32_t* places) {
  std::fill_n(places, nodes, UINT32_MAX);
  heard = {0, 1};
  places[0] = 0, places[1] = 1;
  heard_senders.resize(groups[first_groups[kTargets] - 1].end);
  for (size_t at = 0; at < heard_senders.size(); ++at) {
    if (places[senders[at]] == UINT32_MAX) {
      places[senders[at]] = static_cast<uint32_t>(heard.size());
      heard.push_back(senders[at]);
    }
    heard_senders[at] = places[senders[at]];
  }
}

}  // namespace igmc

#include "extract/walk.hpp"

namespace igmc {
namespace {

constexpr uint32_t kRewrittenPerDraw = 6;  // in order, for the price of one that is out of order

}  // namespace

// The first `count` steps of a Fisher-Yates shuffle, on an array that is then put back in order.
Span<const uint32_t> Walker::draw(uint32_t count, uint32_t population, Random& random) {
  while (identity_.size() < population) identity_.push_back(identity_.size());
  uint32_t* identity = identity_.data();
  uint32_t* drawn = room(drawn_, count);
  for (uint32_t step = 0; step < count; ++step) {
    const uint32_t pick = step + random.below(population - step);
    drawn[step] = identity[pick];
    identity[pick] = identity[step];
  }
  const bool is_mostly_moved = population / kRewrittenPerDraw < count;
  for (uint32_t at = 0, end = is_mostly_moved ? population : count; at < end; ++at) {
    identity[at] = at;
  }
  for (uint32_t step = 0; !is_mostly_moved && step < count; ++step) {
    identity[drawn[step]] = drawn[step];
  }
  return {drawn, count};
}

void Walker::sample_first_hop(const Graph& graph, const Bounds& bounds, Random& random,
                              Neighbourhood& chosen) {
  // Each step is taken on both sides before the next, so that their waits for memory overlap.
  BySide<Row> rows;
  BySide<uint32_t> targets;
  for (int side : {kUser, kItem}) rows[side] = graph.row(1 - side, chosen.nodes[1 - side][0]);
  for (int side : {kUser, kItem}) {
    targets[side] = graph.find(1 - side, chosen.nodes[1 - side][0], chosen.nodes[side][0]);
  }
  for (int side : {kUser, kItem}) {
    // Stepping over the target gives the same draw whether or not the pair is in the graph.
    const uint32_t target = targets[side], fringe = rows[side].size - (target < rows[side].size);
    const auto drawn = draw(bounds.kept_of(fringe), fringe, random);
    chosen.nodes[side].resize(1 + drawn.size);
    uint32_t* places = chosen.nodes[side].data() + 1;
    for (size_t k = 0; k < drawn.size; ++k) {
      places[k] = drawn[k] + (drawn[k] >= target);
      __builtin_prefetch(rows[side].nodes + places[k]);
    }
  }
  for (int side : {kUser, kItem}) {
    auto& nodes = chosen.nodes[side];
    for (size_t k = 1; k < nodes.size(); ++k) nodes[k] = rows[side].nodes[nodes[k]];
  }
  chosen.label_new_nodes(1);
}

void Walker::visit_neighbours(const Graph& graph, int side, uint32_t node) {
  const Row& row = graph.row(side, node);
  uint8_t* is_visited = is_visited_[1 - side].data();
  auto& visited = visited_[1 - side];
  size_t count = visited.size();
  visited.resize(count + row.size);
  uint32_t* list = visited.data();
  for (uint32_t neighbour : Span<const uint32_t>{row.nodes, row.size}) {
    list[count] = neighbour;
    count += !is_visited[neighbour];
    is_visited[neighbour] = 1;
  }
  visited.resize(count);
}

void Walker::sample_outer_hops(const Graph& graph, const Bounds& bounds, Random& random,
                               Neighbourhood& chosen) {
  if (bounds.hops < 2) return;
  for (int side : {kUser, kItem}) {
    room(is_visited_[side], graph.size(side))[chosen.nodes[side][0]] = 1;
    visited_[side].assign(1, chosen.nodes[side][0]);
  }
  // The whole first fringe counts as visited, kept or not.
  for (int side : {kUser, kItem}) visit_neighbours(graph, side, chosen.nodes[side][0]);

  BySide<size_t> expanded{1, 1};
  for (uint32_t hop = 2; hop <= bounds.hops; ++hop) {
    const BySide<size_t> fringe_begin{visited_[kUser].size(), visited_[kItem].size()};
    for (int side : {kUser, kItem}) {
      for (; expanded[side] < chosen.nodes[side].size(); ++expanded[side]) {
        visit_neighbours(graph, side, chosen.nodes[side][expanded[side]]);
      }
    }
    for (int side : {kUser, kItem}) {
      const uint32_t fringe = visited_[side].size() - fringe_begin[side];
      for (uint32_t at : draw(bounds.kept_of(fringe), fringe, random)) {
        chosen.nodes[side].push_back(visited_[side][fringe_begin[side] + at]);
      }
    }
    chosen.label_new_nodes(hop);
  }
  for (int side : {kUser, kItem}) {
    for (uint32_t node : visited_[side]) is_visited_[side][node] = 0;
  }
}

}  // namespace igmc

// The ratings that a target of a guided subgraph is taken to have.
#pragma once

#include "guide/statistics.hpp"
#include "random.hpp"

namespace igmc {

struct History {
  Row row;              // may hold the pair's own rating
  Moments moments;      // never do
  bool is_newcomer;     // it came after training, so its few ratings do not mean that it is obscure
  const double* times;  // of the row, or null

  static History whole(const Graph& graph, int side, BySide<uint32_t> pair) {
    return {graph.row(side, pair[side]), moments_without(graph, side, pair[side], pair[1 - side]),
            graph.is_newcomer(side, pair[side]), graph.details(side, pair[side]).times};
  }
};

// Makes a newcomer of an established node, by keeping a few of its ratings at random.
class Thinner {
 public:
  // The result lasts until the next call.
  History thin(const History& whole, uint32_t opposite_target, bool to_nothing, Random& random) {
    uint32_t left = static_cast<uint32_t>(whole.moments.count);
    const uint32_t count =
        to_nothing ? 0 : std::min(left, kThinnedCounts[random.below(std::size(kThinnedCounts))]);
    History thinned{{room(nodes_, count), room(relations_, count), room(scores_, count)},
                    {},
                    true,
                    whole.times ? room(times_, count) : nullptr};
    uint32_t& size = thinned.row.size;
    for (uint32_t at = 0; size < count && at < whole.row.size; ++at) {
      if (whole.row.nodes[at] == opposite_target || random.below(left--) >= count - size) continue;
      nodes_[size] = whole.row.nodes[at];
      relations_[size] = whole.row.relations[at];
      if (whole.times) times_[size] = whole.times[at];
      thinned.moments.add(scores_[size++] = whole.row.scores[at]);
    }
    return thinned;
  }

 private:
  std::vector<uint32_t> nodes_;
  std::vector<uint8_t> relations_;
  std::vector<int16_t> scores_;
  std::vector<double> times_;
};

}  // namespace igmc

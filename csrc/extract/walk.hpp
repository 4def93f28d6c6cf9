// Breadth-first search around a pair, with uniform subsampling of each fringe.
#pragma once

#include "extract/neighbourhood.hpp"
#include "random.hpp"

namespace igmc {

class Walker {
 public:
  // Adds a sample of the targets' own neighbours, in time that does not grow with their degrees.
  void sample_first_hop(const Graph& graph, const Bounds& bounds, Random& random,
                        Neighbourhood& chosen);

  // Adds hops 2 and up to a neighbourhood that holds its first hop.
  void sample_outer_hops(const Graph& graph, const Bounds& bounds, Random& random,
                         Neighbourhood& chosen);

 private:
  Span<const uint32_t> draw(uint32_t count, uint32_t population, Random& random);
  void visit_neighbours(const Graph& graph, int side, uint32_t node);

  std::vector<uint32_t> identity_, drawn_;
  BySide<std::vector<uint8_t>> is_visited_;  // all 0 between calls
  BySide<std::vector<uint32_t>> visited_;
};

}  // namespace igmc

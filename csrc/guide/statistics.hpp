// What a node's ratings say about it, in standard deviations, shrunk as if it had a few more.
#pragma once

#include <algorithm>
#include <cmath>

#include "graph/graph.hpp"
#include "guide/constants.hpp"

namespace igmc {

inline float offset(const Moments& of) {
  return of.sum / (kScoreUnit * (of.count + kPriorRatings));
}

// The sum of squared deviations from the offset.
inline float scatter(const Moments& of) {
  const float squares = of.squares / float{kScoreUnit * kScoreUnit}, mean = offset(of);
  return std::max(0.0f, squares - mean * mean * (of.count + kPriorRatings));
}

inline float spread(const Moments& of) {
  return std::sqrt((scatter(of) + kPriorRatings) / (of.count + kPriorRatings));
}

inline float log_count(const Moments& of) { return std::log(1.0f + of.count); }

// A node's moments without its rating with `other`, if it has one. Integers make that exact.
inline Moments moments_without(const Graph& graph, int side, uint32_t node, uint32_t other) {
  Moments moments = graph.moments(side, node);
  const Row& row = graph.row(side, node);
  if (const uint32_t at = graph.find(side, node, other); at < row.size) {
    moments.add(row.scores[at], -1);
  }
  return moments;
}

}  // namespace igmc

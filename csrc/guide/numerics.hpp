// Ranking, trends and a small linear solver, for the guide.
#pragma once

#include <algorithm>

#include "guide/constants.hpp"
#include "support.hpp"

namespace igmc {

typedef float Four __attribute__((vector_size(16)));

// How a value goes with each of four others. The sums run in order, so that leaving a term out
// gives the very bits that never having it does.
struct Trends {
  float count = 0, total = 0;
  Four sums{}, squares{}, products{};

  void add(Four others, float value) {
    count += 1, total += value;
    sums += others, squares += others * others, products += others * value;
  }
  float mean(int of) const { return sums[of] / std::max(1.0f, count); }
  float joint(int with) const { return products[with] - mean(with) * total; }
  float slope(int on, float prior) const {
    return joint(on) / (squares[on] - mean(on) * sums[on] + prior);
  }
  // How far a mean with these weights lies above the plain one.
  float lift(int by, float prior) const { return joint(by) / (sums[by] + prior); }
};

// The places of the `count` largest scores, largest first. Ties go to the earlier place, and
// negative scores are left out. Scores should mostly lie below 2.
void rank_largest(Span<const float> scores, size_t count, std::vector<uint32_t>& scratch,
                  std::vector<uint32_t>& ranked);

// A symmetric positive definite system of up to kNearest unknowns, solved by elimination.
struct LinearSystem {
  alignas(64) float matrix[kNearest][kNearest] = {};  // only the upper triangle is read
  alignas(64) float values[kNearest] = {};            // the right-hand side, then the solution

  // With `noise` added to the diagonal. Gives `values`.
  const float* solve(size_t size, float noise);
};

}  // namespace igmc

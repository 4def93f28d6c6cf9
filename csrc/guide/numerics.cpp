#include "guide/numerics.hpp"

#include <algorithm>
#include <utility>

#include "simd.hpp"

namespace igmc {
namespace {

struct Rank {
  static constexpr int kBins = 512;

  template <class Isa>
  static IGMC_INLINE void run(Span<const float> scores, size_t count,
                              std::vector<uint32_t>& scratch, std::vector<uint32_t>& ranked) {
    // Fine bins narrow the field. Then each of the few left counts those ahead of it, since
    // comparisons that branch would mispredict.
    const size_t size = scores.size;
    uint32_t* __restrict bins = room(scratch, 2 * size + 1);
    uint32_t* __restrict places = bins + size;
    for (size_t place = 0; place < size; ++place) {
      const float score = scores[place], scaled = score * (kBins / 2);
      const int bin =
          kBins - 1 - static_cast<int>(std::max(0.0f, scaled < kBins - 1 ? scaled : kBins - 1));
      bins[place] = score >= 0 ? bin : kBins;
    }
    uint32_t counts[kBins + 1] = {};
    for (size_t place = 0; place < size; ++place) ++counts[bins[place]];
    uint32_t total = 0, end_bin = 0;
    for (; end_bin < kBins && total < count; ++end_bin) total += counts[end_bin];
    for (uint32_t place = 0, found = 0; found < total; ++place) {
      places[found] = place;
      found += bins[place] < end_bin;
    }

    ranked.resize(total);
    if (total > 3 * kNearest) {
      std::copy_n(places, total, ranked.begin());
      std::stable_sort(ranked.begin(), ranked.end(),
                       [&](uint32_t a, uint32_t b) { return scores[a] > scores[b]; });
    } else {
      using F = Floats<Isa::kLanes>;
      float field[3 * kNearest + Isa::kLanes] = {};
      for (uint32_t at = 0; at < total; ++at) field[at] = scores[places[at]];
      for (uint32_t first = 0; first < total; first += Isa::kLanes) {
        const typename F::Vector own = F::at(field + first);
        const uint32_t end = std::min<uint32_t>(total, first + Isa::kLanes);
        typename F::Integers ahead{}, lanes;
        for (int lane = 0; lane < Isa::kLanes; ++lane) lanes[lane] = first + lane;
        for (uint32_t at = 0; at < first; ++at) ahead -= field[at] >= own;
        for (int32_t at = first; at < static_cast<int32_t>(end); ++at) {
          ahead -= (field[at] > own) | ((field[at] == own) & (at < lanes));
        }
        for (uint32_t at = end; at < total; ++at) ahead -= field[at] > own;
        for (uint32_t at = first; at < end; ++at) ranked[ahead[at - first]] = places[at];
      }
    }
    ranked.resize(std::min<size_t>(total, count));
  }
};

// Every cell has the rows above taken from it in their order, whatever the width of a vector. So
// all processors give the same bits.
struct Eliminate {
  static constexpr size_t kRows = 4;

  template <class Isa>
  static IGMC_INLINE void run(LinearSystem& system, size_t size) {
    constexpr size_t kLanes = Isa::kLanes, kBlock = 2 * kLanes;
    using F = Floats<kLanes>;
    auto& matrix = system.matrix;
    float* values = system.values;
    alignas(64) float factors[kNearest][kNearest];  // each row over its pivot
    float inverses[kNearest], reduced[kNearest];    // whole vectors spoil the values that are done
    for (size_t top = 0; top < size; top += kRows) {
      const size_t left = top / kBlock * kBlock;
      // A block of these rows stays in registers while every row above them is taken from it.
      for (size_t first = left; first < size; first += kBlock) {
        typename F::Vector block[kRows][2];
        for (size_t k = 0; k < 2 * kRows; ++k) {
          block[k / 2][k % 2] = F::at(&matrix[top + k / 2][first + k % 2 * kLanes]);
        }
        for (size_t above = 0; above < top; ++above) {
#pragma GCC unroll 8
          for (size_t k = 0; k < 2 * kRows; ++k) {
            block[k / 2][k % 2] -=
                F::at(&matrix[above][first + k % 2 * kLanes]) * factors[above][top + k / 2];
          }
        }
        for (size_t k = 0; k < 2 * kRows; ++k) {
          F::at(&matrix[top + k / 2][first + k % 2 * kLanes]) = block[k / 2][k % 2];
        }
      }
      for (size_t row = top; row < std::min(size, top + kRows); ++row) {
        const float inverse = inverses[row] = 1 / matrix[row][row];
        const float value = reduced[row] = values[row];
        for (size_t at = left; at < kNearest; at += kLanes) {
          F::at(&factors[row][at]) = F::at(&matrix[row][at]) * inverse;
          F::at(values + at) -= F::at(&factors[row][at]) * value;
        }
        for (size_t below = row + 1; below < top + kRows; ++below) {
          const float factor = factors[row][below];
          for (size_t at = left; at < kNearest; at += kLanes) {
            F::at(&matrix[below][at]) -= F::at(&matrix[row][at]) * factor;
          }
        }
      }
    }
    for (size_t row = size; row-- > 0;) {
      const float value = values[row] = reduced[row] * inverses[row];
      for (size_t above = 0; above < row; ++above) reduced[above] -= matrix[above][row] * value;
    }
  }
};

}  // namespace

void rank_largest(Span<const float> scores, size_t count, std::vector<uint32_t>& scratch,
                  std::vector<uint32_t>& ranked) {
  dispatch<Rank>(scores, count, scratch, ranked);
}

const float* LinearSystem::solve(size_t size, float noise) {
  for (size_t row = 0; row < size; ++row) matrix[row][row] += noise;
  dispatch<Eliminate>(*this, size);
  return values;
}

}  // namespace igmc

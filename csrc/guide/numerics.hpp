// Ranking, trends and a small linear solver, for the guide.
#pragma once

#include <algorithm>
#include <cstring>
#include <utility>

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
inline void rank_largest(Span<const float> scores, size_t count, std::vector<uint64_t>& scratch,
                         std::vector<uint32_t>& ranked) {
  // A counting sort into fine bins leaves little for comparisons, which mispredict.
  constexpr int kBins = 512;
  const auto bin_of = [](float score) {
    return kBins - 1 - static_cast<int>(std::min(score * (kBins / 2), kBins - 1.0f));
  };
  uint32_t next[kBins + 1] = {};
  for (float score : scores) ++next[score >= 0 ? bin_of(score) : kBins];
  uint32_t total = 0;
  int bins = 0;
  for (; bins < kBins && total < count; ++bins) total += std::exchange(next[bins], total);

  uint64_t* keys = room(scratch, total);
  for (uint32_t place = 0; place < scores.size; ++place) {
    if (!(scores[place] >= 0) || bin_of(scores[place]) >= bins) continue;
    uint32_t bits;
    std::memcpy(&bits, &scores[place], sizeof bits);
    keys[next[bin_of(scores[place])]++] = uint64_t{~(bits << 1)} << 32 | place;
  }
  for (uint32_t bin = 0, begin = 0; begin < total; begin = next[bin++]) {
    if (next[bin] > begin + 1) std::sort(keys + begin, keys + next[bin]);
  }
  ranked.resize(std::min<size_t>(total, count));
  for (size_t rank = 0; rank < ranked.size(); ++rank)
    ranked[rank] = static_cast<uint32_t>(keys[rank]);
}

// A symmetric positive definite system of up to Size unknowns, solved by elimination.
template <size_t Size>
struct LinearSystem {
  alignas(64) float matrix[Size][Size] = {};  // only the upper triangle is read
  float values[Size] = {};                    // the right-hand side, then the solution

  void solve(size_t size) {
    constexpr size_t kBlock = 16;
    float inverses[Size], factors[Size];
    for (size_t row = 0; row < size; ++row) {
      for (size_t above = 0; above < row; ++above) {
        factors[above] = matrix[above][row] * inverses[above];
        values[row] -= factors[above] * values[above];
      }
      // A block of the row stays in registers while every row above is taken from it.
      for (size_t first = row / kBlock * kBlock; first < size; first += kBlock) {
        Four* target = reinterpret_cast<Four*>(&matrix[row][first]);
        Four block[4] = {target[0], target[1], target[2], target[3]};
        for (size_t above = 0; above < row; ++above) {
          const Four* source = reinterpret_cast<const Four*>(&matrix[above][first]);
#pragma GCC unroll 4
          for (int part = 0; part < 4; ++part) block[part] -= source[part] * factors[above];
        }
        std::copy_n(block, 4, target);
      }
      inverses[row] = 1 / matrix[row][row];
    }
    for (size_t row = size; row-- > 0;) {
      values[row] *= inverses[row];
      for (size_t above = 0; above < row; ++above)
        values[above] -= matrix[above][row] * values[row];
    }
  }
};

}  // namespace igmc

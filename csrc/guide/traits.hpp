// What is known of users or items besides their ratings: a vector each, whose dot products say how
// alike they are. Nodes are found by key, so one table serves a graph and all its edits.
#pragma once

#include "graph/rows.hpp"

namespace igmc {

class Traits {
 public:
  struct Of {
    const int16_t* vector = nullptr;  // null for a node without features
    float expected_offset = 0;
  };

  // `rows` is [keys, 1 + width]: the expected offset, then a vector no longer than 2.
  Traits(Keys keys, Span<const float> rows, size_t width);

  Of find(uint64_t key) const;

  // Whether the features say anything of the offsets. Noise does not.
  bool are_telling() const { return are_telling_; }

  // Exact, so the same on every machine.
  float likeness(Of a, Of b) const {
    if (!a.vector || !b.vector) return 0;
    int32_t sum = 0;
    for (size_t at = 0; at < stride_; ++at) sum += a.vector[at] * b.vector[at];
    return sum * (1.0f / (kUnit * kUnit));
  }

 private:
  static constexpr int kUnit = 4096;

  size_t stride_;
  bool are_telling_ = false;
  std::vector<uint64_t> keys_;  // sorted
  std::vector<int16_t> vectors_;
  std::vector<float> expected_offsets_;
};

// What the guide may use besides the ratings.
struct Context {
  double time_spread = 0;          // the unit of time; with 0, times are not used
  BySide<const Traits*> traits{};  // each may be null
};

}  // namespace igmc

// Ridge regression of each of some items on all the others, as in EASE (Steck 2019).
#pragma once

#include "simd.hpp"

namespace igmc {

class Ridge {
 public:
  static constexpr size_t kBlock = 32;

  // The caller fills the upper triangle of row(), and each of the `sides` columns from `size` on.
  void reset(size_t size, size_t sides) {
    size_ = size;
    stride_ = (size + sides + kBlock - 1) / kBlock * kBlock;
    factor_.zeros(size * stride_);
    inverse_.zeros(size * stride_);
  }
  float* row(size_t index) { return factor_.data() + index * stride_; }

  // With P the inverse of the matrix: P times each side, and P's diagonal from `first_target` on.
  void solve(size_t first_target) { dispatch<Ridge>(*this, first_target); }
  float solution(size_t index, size_t side) const {
    return inverse_.data()[index * stride_ + size_ + side];
  }
  float diagonal(size_t index) const {
    float sum = 0;
    const float* row = inverse_.data() + index * stride_;
    for (size_t at = index; at < size_; ++at) sum += row[at] * row[at];
    return sum;
  }

  // Cholesky's UᵀU, and then U's inverse. The sides ride along as further columns of both.
  template <class Isa>
  static IGMC_INLINE void run(Ridge& self, size_t first_target) {
    const size_t size = self.size_, stride = self.stride_;
    float *factor = self.factor_.data(), *inverse = self.inverse_.data();
    float* column = self.column_.resize(size);
    for (size_t row = 0; row < size; ++row) {
      float* target = factor + row * stride;
      for (size_t above = 0; above < row; ++above) column[above] = factor[above * stride + row];
      const size_t first = row / kBlock * kBlock;
      for (size_t at = first; at < stride; at += kBlock) {
        subtract<Isa::kLanes>(target + at, column, factor + at, row, stride);
      }
      const float scale = 1 / __builtin_sqrtf(std::max(target[row], 1e-6f));
      for (size_t at = first; at < stride; ++at) target[at] *= scale;
    }
    for (size_t row = size; row-- > 0;) {
      const float* shares = factor + row * stride;
      float* target = inverse + row * stride;
      std::copy(shares + size, shares + stride, target + size);
      target[row] = 1;
      const size_t first = (row < first_target ? size : row) / kBlock * kBlock;
      for (size_t at = first; at < stride; at += kBlock) {
        const size_t below = std::min(size, at + kBlock) - row - 1;
        subtract<Isa::kLanes>(target + at, shares + row + 1, target + stride + at, below, stride);
      }
      const float scale = 1 / std::max(shares[row], 1e-3f);
      for (size_t at = first; at < stride; ++at) target[at] *= scale;
    }
  }

 private:
  // Takes a mix of `count` rows from one block, which stays in registers.
  template <int Lanes>
  static IGMC_INLINE void subtract(float* block, const float* shares, const float* rows,
                                   size_t count, size_t stride) {
    using F = Floats<Lanes>;
    constexpr int kParts = kBlock / Lanes;
    typename F::Vector sums[kParts] = {};
    for (size_t row = 0; row < count; ++row, rows += stride) {
#pragma GCC unroll 8
      for (int part = 0; part < kParts; ++part)
        sums[part] += F::at(rows + part * Lanes) * shares[row];
    }
#pragma GCC unroll 8
    for (int part = 0; part < kParts; ++part) F::at(block + part * Lanes) -= sums[part];
  }

  size_t size_ = 0, stride_ = 0;
  FloatBuffer factor_, inverse_, column_;
};

}  // namespace igmc

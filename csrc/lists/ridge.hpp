// Ridge regression of each of some items on all the others, as in EASE (Steck 2019).
#pragma once

#include "simd.hpp"

namespace igmc {

class Ridge {
 public:
  // The caller fills the upper triangle of row(), and each of the `sides` columns from `size` on.
  void reset(size_t size, size_t sides) {
    size_ = size, width_ = size + sides;
    stride_ = (width_ + 31) / 32 * 32 + 16;  // rows of a power of two would share cache sets
    factor_.zeros((size + kRows) * stride_);
    inverse_.zeros((size + kRows) * stride_);
  }
  float* row(size_t index) { return factor_.data() + index * stride_; }

  // With P the inverse of the matrix: P times each side, and P's diagonal from `first_target` on.
  void solve(size_t first_target) { dispatch<Ridge>(*this, first_target); }
  float solution(size_t index, size_t side) const {
    return inverse_.data()[index * stride_ + size_ + side];
  }
  float diagonal(size_t index) const { return diagonal_.data()[index]; }

  // Cholesky's UᵀU, and then U's inverse. The sides ride along as further columns of both.
  template <class Isa>
  static IGMC_INLINE void run(Ridge& self, size_t first_target) {
    constexpr size_t kLanes = Isa::kLanes, kBlock = 2 * kLanes;
    const size_t size = self.size_, width = self.width_, stride = self.stride_;
    float *factor = self.factor_.data(), *inverse = self.inverse_.data();
    for (size_t top = 0; top < size; top += kRows) {
      const size_t first = top / kBlock * kBlock;
      for (size_t at = first; at < width; at += kBlock) {
        subtract<kLanes>(factor + top * stride + at, {factor + top, 1, stride}, factor + at, top,
                         stride);
      }
      for (size_t row = top; row < std::min(size, top + kRows); ++row) {
        float* target = factor + row * stride;
        const float* shares = factor + top * stride + row;
        float pivot = target[row];
        for (size_t k = 0; k < row - top; ++k) pivot -= shares[k * stride] * shares[k * stride];
        finish<kLanes>(target, {shares, 0, stride}, factor + top * stride, row - top,
                       1 / __builtin_sqrtf(std::max(pivot, 1e-6f)), first, width, stride);
      }
    }
    float* diagonal = self.diagonal_.resize(size);
    for (size_t top = (size + kRows - 1) / kRows * kRows; top > 0;) {
      const size_t end = std::min(size, top);
      top -= kRows;
      const size_t first = (end <= first_target ? size : top) / kBlock * kBlock;
      for (size_t row = top; row < end; ++row) {
        std::copy(factor + row * stride + size, factor + row * stride + width,
                  inverse + row * stride + size);
        inverse[row * stride + row] = 1;
      }
      for (size_t at = first; at < width; at += kBlock) {
        const size_t below = std::max(end, std::min(size, at + kBlock)) - end;
        subtract<kLanes>(inverse + top * stride + at, {factor + top * stride + end, stride, 1},
                         inverse + end * stride + at, below, stride);
      }
      for (size_t row = end; row-- > top;) {
        const float* shares = factor + row * stride + row;
        float* target = inverse + row * stride;
        finish<kLanes>(target, {shares + 1, 0, 1}, target + stride, end - row - 1,
                       1 / std::max(*shares, 1e-3f), first, width, stride);
        if (row >= first_target) diagonal[row] = squares<kLanes>(target + row, size - row);
      }
    }
  }

 private:
  static constexpr size_t kRows = 4;  // that are worked on together

  // How much of each source row goes to each target row.
  struct Shares {
    const float* first;
    size_t per_target, per_source;
  };

  // Takes mixes of `count` rows from a block of kRows rows, which stays in registers.
  template <int Lanes>
  static IGMC_INLINE void subtract(float* block, Shares shares, const float* rows, size_t count,
                                   size_t stride) {
    using F = Floats<Lanes>;
    typename F::Vector sums[2 * kRows] = {};
    for (; count > 0; --count, rows += stride, shares.first += shares.per_source) {
#pragma GCC unroll 8
      for (size_t k = 0; k < 2 * kRows; ++k) {
        sums[k] += F::at(rows + k % 2 * Lanes) * shares.first[k / 2 * shares.per_target];
      }
    }
#pragma GCC unroll 8
    for (size_t k = 0; k < 2 * kRows; ++k) F::at(block + k / 2 * stride + k % 2 * Lanes) -= sums[k];
  }

  // Takes the few rows of its own block from one row, and scales it.
  template <int Lanes>
  static IGMC_INLINE void finish(float* target, Shares shares, const float* rows, size_t count,
                                 float scale, size_t first, size_t end, size_t stride) {
    using F = Floats<Lanes>;
    for (size_t at = first; at < end; at += Lanes) {
      typename F::Vector value = F::at(target + at);
      for (size_t k = 0; k < count; ++k)
        value -= F::at(rows + k * stride + at) * shares.first[k * shares.per_source];
      F::at(target + at) = value * scale;
    }
  }

  template <int Lanes>
  static IGMC_INLINE float squares(const float* values, size_t count) {
    typename Floats<Lanes>::Vector sums{};
    float sum = 0;
    for (; count >= Lanes; count -= Lanes, values += Lanes)
      sums += Floats<Lanes>::at(values) * Floats<Lanes>::at(values);
    while (count > 0) --count, sum += values[count] * values[count];
    for (int lane = 0; lane < Lanes; ++lane) sum += sums[lane];
    return sum;
  }

  size_t size_ = 0, width_ = 0, stride_ = 0;
  FloatBuffer factor_, inverse_, diagonal_;
};

}  // namespace igmc

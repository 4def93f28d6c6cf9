// The dense arithmetic of a layer: small matrix products and tanh.
#pragma once

#include "simd.hpp"

namespace igmc {

// The left factor of a product. Swapping its strides transposes it.
struct Strided {
  const float* data;
  size_t row_stride, column_stride;
};

// A tile of two vectors by up to six rows, held in registers for the whole depth.
template <int Lanes, int Rows, bool Accumulate>
IGMC_INLINE void multiply_tile(Strided a, const float* b, size_t depth, size_t columns, float* c) {
  using F = Floats<Lanes>;
  typename F::Vector left[Rows] = {}, right[Rows] = {};
  if constexpr (Accumulate) {
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) {
      left[row] = F::at(c + row * columns);
      right[row] = F::at(c + row * columns + Lanes);
    }
  }
#pragma GCC unroll 2
  for (size_t k = 0; k < depth; ++k, b += columns, a.data += a.column_stride) {
    const typename F::Vector b_left = F::at(b), b_right = F::at(b + Lanes);
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) {
      const float factor = a.data[row * a.row_stride];
      left[row] += b_left * factor;
      right[row] += b_right * factor;
    }
  }
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) {
    F::at(c + row * columns) = left[row];
    F::at(c + row * columns + Lanes) = right[row];
  }
}

// c[rows, columns] (+)= a[rows, depth] b[depth, columns], with columns a multiple of 2 Lanes.
template <int Lanes, bool Accumulate, int Rows = 6>
IGMC_INLINE void multiply(Strided a, const float* b, size_t rows, size_t depth, size_t columns,
                          float* c) {
  for (; rows >= Rows; rows -= Rows, a.data += Rows * a.row_stride, c += Rows * columns) {
    for (size_t column = 0; column < columns; column += 2 * Lanes) {
      multiply_tile<Lanes, Rows, Accumulate>(a, b + column, depth, columns, c + column);
    }
  }
  if constexpr (Rows > 1) {
    multiply<Lanes, Accumulate, Rows == 6 ? 4 : Rows / 2>(a, b, rows, depth, columns, c);
  }
}

// Lambert's continued fraction, cut at order 11/10: within 1e-6 of tanh. NaN passes through.
template <int Lanes>
IGMC_INLINE void apply_tanh(float* values, size_t count) {
  using F = Floats<Lanes>;
  using Vector = typename F::Vector;
  const Vector limit = Vector{} + 7.6f;
  for (size_t at = 0; at < count; at += Lanes) {
    Vector x = F::at(values + at);
    x = x > limit ? limit : x;
    x = x < -limit ? -limit : x;
    const Vector s = x * x;
    const Vector above =
        ((((s + 2145.f) * s + 675675.f) * s + 64324260.f) * s + 1964187225.f) * s + 13749310575.f;
    const Vector below =
        ((((s * 66.f + 45045.f) * s + 7567560.f) * s + 413513100.f) * s + 6547290750.f) * s +
        13749310575.f;
    F::at(values + at) = x * above / below;
  }
}

}  // namespace igmc

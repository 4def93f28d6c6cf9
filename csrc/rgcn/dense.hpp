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

// A tile of a product, held in registers for the whole depth.
template <int Lanes, int Rows, int Parts, class Left, class Right, class Finish>
IGMC_INLINE void product_tile(size_t first, size_t column, size_t depth, const Left& left,
                              const Right& right, const Finish& finish) {
  using F = Floats<Lanes>;
  typename F::Vector sums[Rows][Parts] = {};
#pragma GCC unroll 4
  for (size_t k = 0; k < depth; ++k) {
    const float* values = right(k) + column;
    if constexpr (Rows < Parts) {  // whichever factor is shorter stays in registers
      float factors[Rows];
      IGMC_EACH(row, Rows) factors[row] = left(first + row, k);
      IGMC_EACH(part, Parts) {
        const typename F::Vector vector = F::at(values + part * Lanes);
        IGMC_EACH(row, Rows) sums[row][part] += vector * factors[row];
      }
    } else {
      IGMC_EACH(row, Rows) IGMC_EACH(part, Parts) {
        sums[row][part] += F::at(values + part * Lanes) * left(first + row, k);
      }
    }
  }
  IGMC_EACH(row, Rows) {
    const auto put = finish(first + row);
    IGMC_EACH(part, Parts) put(column + part * Lanes, sums[row][part]);
  }
}

// Twelve sums fill the registers. With AVX2, three rows of them span a whole state.
template <int Lanes, int Columns>
constexpr int kTileParts = std::min(Columns / Lanes, Lanes == 8 ? 4 : 2);

// The product of the floats left(row, k) and the rows right(k), which may lie anywhere. Each vector
// of it goes to finish(row)(column, vector).
template <int Lanes, int Columns, int Rows = kTileParts<Lanes, Columns> == 4 ? 3 : 6, class Left,
          class Right, class Finish>
IGMC_INLINE void product(size_t rows, size_t depth, const Left& left, const Right& right,
                         const Finish& finish, size_t first = 0) {
  constexpr int kParts = kTileParts<Lanes, Columns>;
  // A row alone cannot keep the multipliers busy, so four make two pairs.
  for (; first + Rows <= rows && (Rows != 3 || first + 4 != rows); first += Rows) {
    for (size_t column = 0; column < Columns; column += kParts * Lanes) {
      product_tile<Lanes, Rows, kParts>(first, column, depth, left, right, finish);
    }
  }
  if constexpr (Rows > 1) {
    product<Lanes, Columns, Rows == 6 ? 4 : (Rows + 1) / 2>(rows, depth, left, right, finish,
                                                            first);
  }
}

// Two ends for a row of a product.
template <int Lanes>
struct Store {
  float* row;
  IGMC_INLINE void operator()(size_t column, const typename Floats<Lanes>::Vector& sum) const {
    Floats<Lanes>::at(row + column) = sum;
  }
};

template <int Lanes>
struct Add {
  float* row;
  float scale = 1;
  IGMC_INLINE void operator()(size_t column, const typename Floats<Lanes>::Vector& sum) const {
    Floats<Lanes>::at(row + column) += sum * scale;
  }
};

template <int Lanes>
IGMC_INLINE float dot(const float* a, const float* b, size_t count) {
  using F = Floats<Lanes>;
  typename F::Vector sums = {}, more = {};
  size_t at = 0;
  for (; at + 2 * Lanes <= count; at += 2 * Lanes) {
    sums += F::at(a + at) * F::at(b + at);
    more += F::at(a + at + Lanes) * F::at(b + at + Lanes);
  }
  sums += more;
  for (; at + Lanes <= count; at += Lanes) sums += F::at(a + at) * F::at(b + at);
  float sum = 0;
  for (int lane = 0; lane < Lanes; ++lane) sum += sums[lane];
  for (; at < count; ++at) sum += a[at] * b[at];
  return sum;
}

IGMC_INLINE void add_scaled(const float* __restrict from, float factor, size_t count,
                            float* __restrict to) {
  for (size_t at = 0; at < count; ++at) to[at] += factor * from[at];
}

// to[columns, stride] from from[rows, columns], with columns a multiple of 4.
inline void transpose(const float* from, size_t rows, size_t columns, float* to, size_t stride) {
  using F = Floats<4>;
  const size_t whole = rows / 4 * 4;
  for (size_t row = 0; row < whole; row += 4) {
    for (size_t column = 0; column < columns; column += 4) {
      F::Vector tile[4];
      IGMC_EACH(k, 4) tile[k] = F::at(from + (row + k) * columns + column);
      IGMC_EACH(round, 2) {
        const F::Vector a = tile[0], b = tile[1], c = tile[2], d = tile[3];
        tile[0] = F::Vector{a[0], c[0], a[1], c[1]}, tile[1] = F::Vector{a[2], c[2], a[3], c[3]};
        tile[2] = F::Vector{b[0], d[0], b[1], d[1]}, tile[3] = F::Vector{b[2], d[2], b[3], d[3]};
      }
      IGMC_EACH(k, 4) F::at(to + (column + k) * stride + row) = tile[k];
    }
  }
  for (size_t row = whole; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column) {
      to[column * stride + row] = from[row * columns + column];
    }
  }
}

// Lambert's continued fraction, cut at order 11/10: within 1e-6 of tanh. NaN passes through.
template <int Lanes, int Count>
IGMC_INLINE void apply_tanh(float* values) {
  using F = Floats<Lanes>;
  using Vector = typename F::Vector;
  constexpr int kParts = std::min(4, Count / Lanes);  // at once, since each step waits for the last
  constexpr float kAbove[] = {2145.f, 675675.f, 64324260.f, 1964187225.f, 13749310575.f};
  constexpr float kBelow[] = {45045.f, 7567560.f, 413513100.f, 6547290750.f, 13749310575.f};
  float limit = 7.6f;
  asm("" : "+r"(limit));  // against a constant, GCC makes two instructions of a minimum
  const Vector high = limit - Vector{}, low = -high;
  for (float* end = values + Count; values < end; values += kParts * Lanes) {
    Vector x[kParts], s[kParts], above[kParts], below[kParts];
    IGMC_EACH(k, kParts) {
      x[k] = F::at(values + k * Lanes);
      x[k] = high < x[k] ? high : x[k];
      x[k] = x[k] < low ? low : x[k];
      s[k] = x[k] * x[k];
      above[k] = s[k] + kAbove[0], below[k] = s[k] * 66.f + kBelow[0];
    }
    IGMC_EACH(term, 4) IGMC_EACH(k, kParts) {
      above[k] = above[k] * s[k] + kAbove[term + 1];
      below[k] = below[k] * s[k] + kBelow[term + 1];
    }
    IGMC_EACH(k, kParts) F::at(values + k * Lanes) = x[k] * above[k] / below[k];
  }
}

}  // namespace igmc

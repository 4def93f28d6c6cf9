// Residuals, and how sums of them become the two likenesses.
#pragma once

#include "guide/statistics.hpp"

namespace igmc {

constexpr int kResidualUnit = 256;
constexpr float kProductUnit = 1.0f / (kResidualUnit * kResidualUnit);

struct Likeness {
  float taste;     // cosine of the residuals
  float audience;  // cosine of who rated
};

inline float covariance(Likeness likeness) {
  return likeness.taste + likeness.audience + kSharedCovariance;
}

// In score units: the part of a node's offset that a residual is less of.
inline int32_t shared_offset(const Moments& of) {
  return static_cast<int32_t>(kOffsetShare * kScoreUnit * offset(of));
}

// In residual units, rounded.
inline int32_t to_residual(int32_t score) {
  static_assert(kScoreUnit == 4 * kResidualUnit);
  return (score + 2) >> 2;
}

// Turns a user's sums over shared items into a likeness. `others` leaves the target item out.
inline Likeness user_inverse_norms(const Moments& of, int64_t others) {
  return {1 / std::sqrt(scatter(of) + kUserTastePrior), 1 / std::sqrt(others + 1.0f)};
}

// Where a row starts in a lower triangle that has its diagonal.
constexpr size_t triangle(size_t row) { return row * (row + 1) / 2; }

}  // namespace igmc

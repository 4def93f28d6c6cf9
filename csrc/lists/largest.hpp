// The few largest of many numbers.
#pragma once

#include <algorithm>
#include <cstring>

#include "support.hpp"

namespace igmc {

// The places of the `count` largest positive `values`, the largest first.
template <class Precedes>
void largest(const std::vector<float>& values, size_t count, Precedes among_equals,
             std::vector<uint32_t>& out) {
  // Positive floats sort as their bits do, so a count of their top bits leaves little to compare.
  constexpr int kShift = 20, kBins = 1 << (31 - kShift);
  const auto bits_of = [](float value) {
    int32_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    return bits;
  };
  uint32_t counts[kBins] = {};
  for (float value : values) {
    if (value > 0) ++counts[bits_of(value) >> kShift];
  }
  int bin = kBins;
  for (size_t total = 0; bin > 0 && total < count;) total += counts[--bin];
  out.clear();
  for (uint32_t at = 0; at < values.size(); ++at) {
    if (bits_of(values[at]) >> kShift >= bin && values[at] > 0) out.push_back(at);
  }
  const auto is_ahead = [&](uint32_t a, uint32_t b) {
    return values[a] != values[b] ? values[a] > values[b] : among_equals(a, b);
  };
  count = std::min(count, out.size());
  if (out.size() > 2 * count) {
    std::nth_element(out.begin(), out.begin() + count, out.end(), is_ahead);
    out.resize(count);
  }
  std::sort(out.begin(), out.end(), is_ahead);
  out.resize(count);
}

}  // namespace igmc

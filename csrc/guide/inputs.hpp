// The numbers that a node of a guided subgraph carries, by its role. Each is of about unit range.
//
// Shards and models record these names. An input is only ever appended: a model that lacks it opens
// with zero weights for it. A changed formula therefore needs a new name.
#pragma once

#include <algorithm>
#include <cstring>

#include "guide/statistics.hpp"
#include "packed/packed.hpp"

namespace igmc {

// Declares the floats and their names together, so that the two cannot differ.
#define IGMC_INPUTS(...) \
  float __VA_ARGS__;     \
  static constexpr const char* kNames = #__VA_ARGS__

// Every node starts with these. Beyond the first hop they are all that it has.
struct Statistics {
  IGMC_INPUTS(log_count, offset, spread);
};

struct TargetUserInputs {
  IGMC_INPUTS(estimate, weight_sum, popularity_gap, mean_taste, variance, newness, mean_surprise,
              items_offset, offset_effect, popularity_effect, taste_effect, audience_effect,
              time_shift, mood_instant, mood_short, mood_long, burst, expected_by_doubt,
              alike_slope);
};

struct TargetItemInputs {
  IGMC_INPUTS(said, expected, gap, weight_sum, gap_by_spread, newness, mean_residual, raters_offset,
              mean_taste, taste_effect, audience_effect, drift, expected_offset, expected_by_doubt,
              likeness_shift, alike_slope, alike_mean);
};

// Another user who rated the target item.
struct RaterInputs {
  IGMC_INPUTS(gap, taste, audience, weight, gap_by_weight, said_by_taste);
};

// Another item that the target user rated.
struct AnchorInputs {
  IGMC_INPUTS(surprise, taste, audience, weight, surprise_by_weight, surprise_by_taste);
};

#undef IGMC_INPUTS

// A role with fewer inputs than another ends in zeros.
constexpr uint32_t kGuidedInputs =
    (sizeof(Statistics) + std::max({sizeof(TargetUserInputs), sizeof(TargetItemInputs),
                                    sizeof(RaterInputs), sizeof(AnchorInputs)})) /
    sizeof(float);
static_assert(kGuidedInputs <= kMaxInputs);

template <class Role>
void append_inputs(const Moments& moments, const Role& own, std::vector<int8_t>& inputs) {
  Statistics shared;
  shared.log_count = (log_count(moments) - 3.5f) / 2;
  shared.offset = 1.5f * offset(moments);
  shared.spread = 3 * (spread(moments) - 0.9f);
  float values[kGuidedInputs] = {};
  std::memcpy(values, &shared, sizeof shared);
  std::memcpy(values + sizeof shared / sizeof(float), &own, sizeof own);
  int8_t rounded[kGuidedInputs];
  for (size_t k = 0; k < kGuidedInputs; ++k) {
    const float shifted = std::min(255.0f, std::max(1.0f, values[k] * kInputUnit + 128.5f));
    rounded[k] = static_cast<int8_t>(static_cast<int>(shifted) - 128);
  }
  inputs.insert(inputs.end(), rounded, rounded + kGuidedInputs);
}

}  // namespace igmc

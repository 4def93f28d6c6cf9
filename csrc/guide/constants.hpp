// The guide's constants; docs/guided.md gives the formulas. Stored models compute their inputs
// anew, so changing one of these changes what they predict.
#pragma once

#include <cstddef>
#include <cstdint>

namespace igmc {

// Bounds on the work. Rows are in key order, so the first of a row are a sample of it.
constexpr uint32_t kMaxAnchors = 512;  // items of the user
constexpr uint32_t kMaxRaters = 2048;  // of one item
constexpr size_t kNearest = 64;        // anchors, and raters, behind the estimates

// Offsets and residuals.
constexpr float kPriorRatings = 3;    // imagined at the mean, for every node
constexpr float kOffsetShare = 0.9f;  // a residual is a score less this much of both offsets

// Likeness.
constexpr float kItemTastePrior = 30, kUserTastePrior = 20;  // added to the squared norms
constexpr float kAudienceInRanking = 0.25f;
constexpr float kRaterWeightPrior = 0.05f;

// The Gaussian process.
constexpr float kSharedCovariance = 0.3f, kNoise = 0.7f;
constexpr float kUserShare = 0.7f, kItemShare = 0.8f;  // of the offsets, in the prior mean

// Times and features.
constexpr uint32_t kMaxRecalled = 4096;    // ratings of the user, behind the means
constexpr uint32_t kMaxAlikeRaters = 256;  // of the item, compared with the user by features
constexpr float kInstant = 1e-8f, kFarthestOctave = -3, kClosenessPerOctave = 0.015f;
constexpr float kTraitCovariance = 0.4f;
constexpr float kTimeInRanking = 0.25f, kTraitsInRanking = 0.5f;  // shares of those covariances
constexpr float kSlopePrior = 10, kAlikePrior = 1;

// Newcomers.
constexpr float kNewnessScale = 16, kNewnessDelay = 7;
constexpr uint32_t kThinnedCounts[] = {0, 1, 1, 2, 3, 4, 6, 9, 14, 24};

}  // namespace igmc

// All that the guide works out for one pair, none of it from the pair's own rating.
#pragma once

#include "guide/guide.hpp"

namespace igmc {

struct Guide::Pair {
  BySide<uint32_t> targets;
  BySide<History> histories;
  Column item{};
  uint32_t left_out = kNone;  // the target item's anchor, or else the spare one
  bool item_is_anchor = false;
  size_t anchors = 0;

  float estimate = 0, variance = 0, weight_sum = 0, popularity_gap = 0, mean_taste = 0;
  float rater_weight_sum = 0, raters_said = 0, raters_expected = 0;
  std::array<float, kNearest> rater_weights{}, expectations{};
  TargetUserInputs user_inputs{};
  TargetItemInputs item_inputs{};

  uint32_t user() const { return targets[kUser]; }
  const Row& own() const { return histories[kUser].row; }
  const Moments& user_moments() const { return histories[kUser].moments; }

  float prior(const Moments& item_moments) const {
    return kUserShare * offset(user_moments()) + kItemShare * offset(item_moments);
  }
  float surprise(uint32_t anchor, const Moments& item_moments) const {
    return own().scores[anchor] / float{kScoreUnit} - prior(item_moments);
  }

  // Calls visit(place) for the first `most` ratings of the target on `side`, but not the pair's.
  template <class Visit>
  void each_other_rating(int side, uint32_t most, Visit visit) const {
    const Row& row = histories[side].row;
    for (uint32_t at = 0; at < row.size && most > 0; ++at) {
      if (row.nodes[at] != targets[1 - side]) visit(at), --most;
    }
  }
};

// A Gaussian process over the first of the `ranked` anchors, whose covariance comes from the other
// users. Its solution is their weights.
inline void Guide::pose_process(const Graph& graph, const Pair& pair,
                                const std::vector<uint32_t>& ranked, LinearSystem& system) {
  const size_t count = std::min(kNearest, ranked.size());
  if (!is_pairwise_) {
    nearest_index_.build(graph, *commons_, pair.user(), pair.own(), {ranked.data(), count}, {},
                         true);
  }
  const RaterIndex& index = is_pairwise_ ? index_ : nearest_index_;
  int32_t places[kNearest], rows[kNearest], cells[kNearest];
  for (size_t a = 0; a < count; ++a) {
    rows[a] = triangle(places[a] = index.place(is_pairwise_ ? ranked[a] : a));
  }
  const float* covariances = index.covariances();
  for (size_t a = 0; a < count; ++a) {
    // Of the two ways round, the one that lies in the triangle is the larger.
    for (size_t b = a / 8 * 8; b < count; ++b)
      cells[b] = std::max(rows[a] + places[b], rows[b] + places[a]);
    for (size_t b = a; b < count; ++b) system.matrix[a][b] = covariances[cells[b]];
    system.values[a] = covariance(anchor_likeness_[ranked[a]]);
  }
}

}  // namespace igmc

// The inputs that come from times and from features. docs/features.md gives the formulas.
#include "guide/pair.hpp"

namespace igmc {
namespace {

// log₂, straight between powers of two. It is cheap, and still concave.
float rough_log2(float value) {
  int32_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return bits * 0x1p-23f - 127;
}

// For a gap in units of the times' spread. It falls alike with each doubling, so it suits seconds
// and months at once; being convex, it is a valid covariance.
float closeness(float gap) {
  const float octaves = kFarthestOctave - rough_log2(gap + kInstant);  // far below 0 for a NaN
  return (octaves + std::abs(octaves)) * (kClosenessPerOctave / 2);
}

// Weights at four scales of time.
Four nearness(float gap, Four rates) {
  if (std::isnan(gap)) return Four{};
  const Four scaled = 1 + std::min(gap, 1e3f) * rates;
  return 1 / (scaled * scaled);
}

// Features count for most where there are few ratings to go by.
float doubt(const Moments& of) { return kPriorRatings / (of.count + kPriorRatings); }

}  // namespace

void Guide::recall_user(const Graph& graph, const Context& context, const Pair& pair) {
  if (is_recalled_) return;
  const Row& own = pair.own();
  recalled_.resize(std::min(own.size, kMaxRecalled + 1));
  for (size_t at = 0; at < recalled_.size(); ++at) {
    Moments others = graph.moments(kItem, own.nodes[at]);
    others.add(own.scores[at], -1);
    recalled_[at] = {own.scores[at] / float{kScoreUnit} - kItemShare * offset(others), {}};
    if (const Traits* traits = context.traits[kItem]) {
      recalled_[at].traits = traits->find(graph.key(kItem, own.nodes[at]));
    }
  }
  is_recalled_ = true;
}

// How far the estimate moves when more(a fact of one item, that of another) joins the covariance,
// and so the choice of anchors.
template <class Fact, class FactOf, class More>
float Guide::shift_by(const Graph& graph, const Pair& pair, float share_in_ranking, Fact of_target,
                      FactOf of_anchor, More more) {
  const size_t count = places_.size();
  float* scores = room(scores_, count);
  for (uint32_t anchor = 0; anchor < count; ++anchor) {
    const auto [taste, audience] = anchor_likeness_[anchor];
    scores[anchor] = std::abs(taste + kAudienceInRanking * audience +
                              share_in_ranking * more(of_anchor(anchor), of_target));
  }
  if (pair.left_out != kNone) scores[pair.left_out] = -1;
  rank_largest({scores, count}, kNearest, sorting_, reranked_);
  const size_t nearest = reranked_.size();
  LinearSystem system;
  pose_process(graph, pair, reranked_, system);
  Fact facts[kNearest];
  std::transform(reranked_.begin(), reranked_.end(), facts, of_anchor);
  for (size_t a = 0; a < nearest; ++a) {
    for (size_t b = a; b < nearest; ++b) system.matrix[a][b] += more(facts[a], facts[b]);
    system.values[a] += more(facts[a], of_target);
  }
  const float* weights = system.solve(nearest, kNoise);
  float estimate = pair.prior(pair.item.moments);
  for (size_t rank = 0; rank < reranked_.size(); ++rank) {
    const uint32_t anchor = reranked_[rank];
    estimate += weights[rank] * pair.surprise(anchor, index_.anchor(anchor).moments);
  }
  return reranked_.empty() ? 0 : estimate - pair.estimate;
}

void Guide::weigh_times(const Graph& graph, const Context& context, double time, Pair& pair) {
  const double* times = pair.histories[kUser].times;
  if (!times || !(context.time_spread > 0) || !std::isfinite(time)) return;
  // Times fill in the past. Beyond the user's last rating they forecast nothing, and are not used.
  bool is_past = false;
  for (uint32_t at = 0; at < pair.own().size && !is_past; ++at) {
    is_past = times[at] >= time && pair.own().nodes[at] != pair.targets[kItem];
  }
  if (!is_past) return;
  const double rate = 1 / context.time_spread;
  const auto gap = [rate](double a, double b) {
    return static_cast<float>(std::abs(a - b) * rate);
  };

  recall_user(graph, context, pair);
  Trends user;
  pair.each_other_rating(kUser, kMaxRecalled, [&](uint32_t at) {
    user.add(nearness(gap(times[at], time), Four{1e7f, 3e5f, 1e3f}), recalled_[at].lead);
  });
  TargetUserInputs& inputs = pair.user_inputs;
  inputs.time_shift =
      4 * shift_by(
              graph, pair, kTimeInRanking, time, [&](uint32_t anchor) { return times[anchor]; },
              [&](double a, double b) { return closeness(gap(a, b)); });
  inputs.mood_instant = 3 * user.lift(0, 1);
  inputs.mood_short = 3 * user.lift(1, 2);
  inputs.mood_long = 3 * user.lift(2, 3);
  inputs.burst = std::log(1 + user.sums[0]) / 2;

  const double* item_times = pair.histories[kItem].times;
  if (!item_times) return;
  const Vote* vote = index_.votes(pair.item).data;
  Trends item;
  pair.each_other_rating(kItem, kMaxRaters, [&](uint32_t at) {
    item.add(nearness(gap(item_times[at], time), Four{5}),
             (vote++)->residual / float{kResidualUnit});
  });
  pair.item_inputs.drift = 6 * item.lift(0, 5);
}

void Guide::weigh_item_traits(const Graph& graph, const Context& context, Pair& pair) {
  const Traits* traits = context.traits[kItem];
  if (!traits) return;
  const Traits::Of item = traits->find(graph.key(kItem, pair.targets[kItem]));
  if (!item.vector) return;
  recall_user(graph, context, pair);
  Trends trends;
  pair.each_other_rating(kUser, kMaxRecalled, [&](uint32_t at) {
    const float likeness = traits->likeness(item, recalled_[at].traits);
    trends.add(Four{likeness, std::max(0.0f, likeness * likeness * likeness)}, recalled_[at].lead);
  });
  TargetItemInputs& inputs = pair.item_inputs;
  inputs.expected_offset = 3 * item.expected_offset;
  inputs.expected_by_doubt = 2 * inputs.expected_offset * doubt(pair.item.moments);
  inputs.likeness_shift = 4 * shift_by(
                                  graph, pair, kTraitsInRanking, item,
                                  [&](uint32_t anchor) { return recalled_[anchor].traits; },
                                  [&](Traits::Of a, Traits::Of b) {
                                    return kTraitCovariance * traits->likeness(a, b);
                                  });
  inputs.alike_slope = 4 * trends.slope(0, kSlopePrior);
  inputs.alike_mean = 4 * trends.lift(1, kAlikePrior);
}

void Guide::weigh_user_traits(const Graph& graph, const Context& context, Pair& pair) {
  const Traits* traits = context.traits[kUser];
  if (!traits) return;
  const Traits::Of user = traits->find(graph.key(kUser, pair.user()));
  if (!user.vector) return;
  const auto votes = index_.votes(pair.item);
  const size_t count = std::min<size_t>(votes.size, kMaxAlikeRaters);
  Trends trends;
  for (size_t at = 0; at < count; ++at) {
    const uint64_t key = graph.key(kUser, index_.user(votes[at].rater));
    trends.add(Four{traits->likeness(user, traits->find(key))},
               votes[at].residual / float{kResidualUnit});
  }
  pair.user_inputs.expected_by_doubt = 6 * user.expected_offset * doubt(pair.user_moments());
  pair.user_inputs.alike_slope = 4 * trends.slope(0, kSlopePrior);
}

}  // namespace igmc

#include "guide/guide.hpp"

#include <numeric>

#include "guide/pair.hpp"

namespace igmc {
namespace {

// Fades as ratings come in. Without any, a newcomer is like every other node that has none.
float newness(const History& history) {
  const auto count = history.moments.count;
  return history.is_newcomer && count > 0 ? kNewnessScale / (count + kNewnessDelay) : 0;
}

// Where a cap above the guide's own leaves room, the row's remaining nodes follow in key order.
void add_unranked(const Row& row, size_t ranked, size_t wanted, std::vector<uint32_t>& nodes) {
  for (uint32_t at = 0, others = 0; nodes.size() <= wanted && at < row.size; ++at) {
    if (row.nodes[at] != nodes[0] && others++ >= ranked) nodes.push_back(row.nodes[at]);
  }
}

}  // namespace

void Guide::index_anchors(const Graph& graph, const Pair& pair, int thinned_side) {
  asked_.clear();
  for (uint32_t item :
       thinned_side == kUser ? Span<const uint32_t>{&pair.targets[kItem], 1} : expected_) {
    // A thinned item may keep any of its raters.
    const Row& row = graph.row(kItem, item);
    asked_.push_back(
        {row.nodes, thinned_side == kItem ? row.size : std::min(row.size, kMaxRaters + 1)});
  }
  // One spare anchor stands in for the target item, so that a pair has the anchors that it would
  // have without its rating.
  const size_t anchors = std::min(pair.own().size, kMaxAnchors + 1);
  places_.resize(anchors);
  std::iota(places_.begin(), places_.end(), 0);
  // Both ways give the same numbers. For a few pairs, comparing only their nearest is cheaper.
  const auto unserved =
      std::count_if(pair.own().nodes, pair.own().nodes + anchors, [&](uint32_t item) {
        return commons_->slot(item) == kNoSlot && graph.row(kItem, item).size >= kNearest;
      });
  is_pairwise_ = 3 * asked_.size() * kNearest * kNearest >= unserved * anchors;
  index_.build(graph, *commons_, pair.user(), pair.own(), {places_.data(), anchors}, asked_,
               is_pairwise_);
  for (size_t anchor = 0; anchor < anchors; ++anchor) {
    const Moments& moments = index_.anchor(anchor).moments;
    room(anchor_facts_, anchors)[anchor] = {offset(moments), log_count(moments)};
  }
  is_indexed_ = true;
  is_recalled_ = false;
}

void Guide::choose_first_hop(const Graph& graph, const Bounds& bounds, const Context& context,
                             double time, int thinned_side, Random& random, Neighbourhood& chosen) {
  const BySide<uint32_t> targets{chosen.nodes[kUser][0], chosen.nodes[kItem][0]};
  Pair pair{targets, {}};
  for (int side : {kUser, kItem}) {
    History& history = pair.histories[side] = History::whole(graph, side, targets);
    if (side != thinned_side) continue;
    // An item with telling features is often asked about before anyone has rated it.
    const Traits* traits = context.traits[side];
    const bool to_nothing = side == kItem && traits && traits->are_telling() && random.below(2);
    history = thinner_.thin(history, targets[1 - side], to_nothing, random);
  }
  if (!is_indexed_ || thinned_side == kUser) index_anchors(graph, pair, thinned_side);

  const uint32_t place =
      thinned_side == kUser ? kNone : graph.find(kUser, pair.user(), targets[kItem]);
  if (place < places_.size()) {
    pair.left_out = place;
    pair.item_is_anchor = thinned_side != kItem;
  } else if (places_.size() > kMaxAnchors) {
    pair.left_out = kMaxAnchors;
  }
  pair.item = pair.item_is_anchor ? index_.anchor(place)
                                  : index_.visit(graph, targets[kItem], pair.histories[kItem]);
  pair.anchors = places_.size() - (pair.left_out != kNone);

  rank_anchors(graph, bounds, pair);
  weigh_anchors(graph, pair);
  weigh_times(graph, context, time, pair);
  weigh_item_traits(graph, context, pair);
  weigh_user_traits(graph, context, pair);
  rank_raters(bounds, pair);
  weigh_raters(pair);
  survey_anchors(pair);
  survey_raters(pair);
  describe_targets(pair, chosen);
  add_items(bounds, pair, chosen);
  add_raters(graph, bounds, pair, chosen);
  chosen.label_new_nodes(1);
}

void Guide::rank_anchors(const Graph& graph, const Bounds& bounds, Pair& pair) {
  const size_t count = places_.size();
  Likeness* likeness = room(anchor_likeness_, count);
  if (is_pairwise_ && pair.item_is_anchor) {
    index_.look_up(pair.left_out, likeness);
  } else {
    index_.compare(graph, pair.item, likeness);
  }
  if (pair.left_out != kNone) likeness[pair.left_out] = {0, 0};
  float* scores = room(scores_, count);
  for (size_t anchor = 0; anchor < count; ++anchor) {
    const auto [taste, audience] = likeness[anchor];
    scores[anchor] = std::abs(taste + kAudienceInRanking * audience);
    pair.mean_taste += taste;
  }
  pair.mean_taste /= pair.anchors + 1;
  if (pair.left_out != kNone) scores[pair.left_out] = -1;
  const size_t wanted = std::max<size_t>(kNearest, bounds.max_nodes_per_hop);
  rank_largest({scores, count}, wanted, sorting_, ranked_anchors_);
}

void Guide::weigh_anchors(const Graph& graph, Pair& pair) {
  const uint32_t* nearest = ranked_anchors_.data();
  const size_t count = std::min(kNearest, ranked_anchors_.size());
  LinearSystem system;
  pose_process(graph, pair, ranked_anchors_, system);
  const float* weights = system.solve(count, kNoise);

  anchor_weights_.assign(places_.size(), 0);
  pair.estimate = pair.prior(pair.item.moments);
  pair.variance = covariance(pair.item.with_itself);
  const float popularity = log_count(pair.item.moments);
  for (size_t rank = 0; rank < count; ++rank) {
    const uint32_t anchor = nearest[rank];
    const Moments& moments = index_.anchor(anchor).moments;
    const float weight = anchor_weights_[anchor] = weights[rank];
    pair.estimate += weight * pair.surprise(anchor, moments);
    pair.variance -= weight * covariance(anchor_likeness_[anchor]);
    pair.weight_sum += weight;
    pair.popularity_gap += weight * (anchor_facts_[anchor].log_count - popularity);
  }
}

void Guide::rank_raters(const Bounds& bounds, Pair& pair) {
  const auto votes = index_.votes(pair.item);
  Likeness* likeness = room(rater_likeness_, votes.size);
  float* scores = room(scores_, votes.size);
  const Likeness own = user_inverse_norms(pair.user_moments(), pair.user_moments().count);
  const auto own_offset =
      static_cast<int64_t>(kOffsetShare * kResidualUnit * offset(pair.user_moments()));
  index_.withdraw(pair.item_is_anchor ? kNone : pair.left_out);
  const int64_t own_term = pair.item_is_anchor ? Rater::term(1, pair.item.own_residual) : 0;
  Standing* standings = room(standings_, votes.size);
  for (size_t at = 0; at < votes.size; ++at) {
    standings[at] = commons_->standing(index_.user(votes[at].rater));
    __builtin_prefetch(&index_.rater(votes[at].rater));
  }
  for (size_t at = 0; at < votes.size; ++at) {
    const int32_t residual = votes[at].residual;
    const Rater& rater = index_.rater(votes[at].rater);
    const int64_t agreement = Rater::agreement(rater.sums - residual * own_term, own_offset);
    const int32_t shared = rater.shared() - pair.item_is_anchor;
    likeness[at] = {agreement * (own.taste * kProductUnit) * standings[at].inverse_norms.taste,
                    shared * own.audience * standings[at].inverse_norms.audience};
    const float both = likeness[at].taste + likeness[at].audience;
    scores[at] = (both + std::abs(both)) / 2;  // at least 0, with no branch to mispredict
  }
  const size_t wanted = std::max<size_t>(kNearest, bounds.max_nodes_per_hop);
  rank_largest({scores, votes.size}, wanted, sorting_, ranked_votes_);
}

// What the nearest raters said of the item, and what the anchors' weights expected of them.
void Guide::weigh_raters(Pair& pair) {
  const size_t count = std::min(kNearest, ranked_votes_.size());
  float total = kRaterWeightPrior;
  for (size_t rank = 0; rank < count; ++rank) {
    const float square = scores_[ranked_votes_[rank]] * scores_[ranked_votes_[rank]];
    total += pair.rater_weights[rank] = square * square;
  }
  constexpr float kWeightUnit = 1 << 16;  // integer additions do not wait for each other
  int32_t weights[kMaxAnchors + 1];
  for (size_t anchor = 0; anchor < places_.size(); ++anchor) {
    weights[index_.place(anchor)] = static_cast<int32_t>(anchor_weights_[anchor] * kWeightUnit);
  }
  for (size_t rank = 0; rank < count; ++rank) {
    const Vote vote = index_.votes(pair.item)[ranked_votes_[rank]];
    int64_t sum = 0;
    for (const auto entry : index_.entries(index_.rater(vote.rater))) {
      sum += int64_t{weights[entry.place]} * entry.residual;
    }
    const float weight = pair.rater_weights[rank] /= total;
    pair.expectations[rank] = sum / (kWeightUnit * kResidualUnit);
    pair.rater_weight_sum += weight;
    pair.raters_said += weight * vote.residual / kResidualUnit;
    pair.raters_expected += weight * pair.expectations[rank];
  }
}

// What all the anchors say, and not only the nearest: how the user's surprises go with an item's
// offset, its popularity, and its two likenesses to the target.
void Guide::survey_anchors(Pair& pair) const {
  enum { kOffset, kPopularity, kTaste, kAudience };
  Trends trends;
  const float base = kUserShare * offset(pair.user_moments());
  for (uint32_t anchor = 0; anchor < places_.size(); ++anchor) {
    if (anchor == pair.left_out) continue;
    const auto [item_offset, popularity] = anchor_facts_[anchor];
    const auto [taste, audience] = anchor_likeness_[anchor];
    trends.add(Four{item_offset, popularity, taste, audience * audience * (audience * audience)},
               pair.own().scores[anchor] / float{kScoreUnit} - base - kItemShare * item_offset);
  }
  const Moments& item = pair.item.moments;
  TargetUserInputs& inputs = pair.user_inputs;
  inputs.mean_surprise = 3 * trends.total / (trends.count + kPriorRatings);
  inputs.items_offset = 4 * trends.sums[kOffset] / (trends.count + kPriorRatings);
  inputs.offset_effect = 6 * trends.slope(kOffset, 5) * (offset(item) - trends.mean(kOffset));
  inputs.popularity_effect =
      6 * trends.slope(kPopularity, 50) * (log_count(item) - trends.mean(kPopularity));
  inputs.taste_effect = trends.slope(kTaste, 0.3f);
  inputs.audience_effect = 4 * trends.lift(kAudience, 0.05f);
}

// The same of all the raters, and their residuals.
void Guide::survey_raters(Pair& pair) const {
  enum { kOffset, kTaste, kAudience };
  Trends trends;
  const auto votes = index_.votes(pair.item);
  for (size_t at = 0; at < votes.size; ++at) {
    const auto [taste, audience] = rater_likeness_[at];
    trends.add(Four{standings_[at].offset / float{kScoreUnit}, taste, audience},
               votes[at].residual / float{kResidualUnit});
  }
  TargetItemInputs& inputs = pair.item_inputs;
  inputs.mean_residual = 6 * trends.total / (trends.count + 5);
  inputs.raters_offset = 6 * trends.sums[kOffset] / (trends.count + 5);
  inputs.mean_taste = 40 * trends.sums[kTaste] / (trends.count + 1);
  inputs.taste_effect = trends.slope(kTaste, 0.3f);
  inputs.audience_effect = 60 * trends.joint(kAudience) / (trends.count + 20);
}

void Guide::describe_targets(const Pair& pair, Neighbourhood& chosen) const {
  TargetUserInputs user = pair.user_inputs;
  user.estimate = pair.estimate;
  user.weight_sum = 2 * (pair.weight_sum - 1);
  user.popularity_gap = pair.popularity_gap;
  user.mean_taste = 30 * pair.mean_taste;
  user.variance = 2 * (pair.variance - 1);
  user.newness = newness(pair.histories[kUser]);
  append_inputs(pair.user_moments(), user, chosen.inputs[kUser]);

  TargetItemInputs item = pair.item_inputs;
  item.said = 3 * pair.raters_said;
  item.expected = 4 * pair.raters_expected;
  item.gap = 3 * (pair.raters_said - pair.raters_expected);
  item.weight_sum = 2 * pair.rater_weight_sum - 1;
  item.gap_by_spread = item.gap * spread(pair.user_moments());
  item.newness = newness(pair.histories[kItem]);
  append_inputs(pair.item.moments, item, chosen.inputs[kItem]);
}

void Guide::add_items(const Bounds& bounds, const Pair& pair, Neighbourhood& chosen) const {
  const size_t wanted = bounds.kept_of(pair.user_moments().count);
  for (size_t rank = 0; rank < std::min(wanted, ranked_anchors_.size()); ++rank) {
    const uint32_t anchor = ranked_anchors_[rank];
    const Moments& moments = index_.anchor(anchor).moments;
    AnchorInputs own{};
    own.surprise = pair.surprise(anchor, moments);
    own.taste = 6 * anchor_likeness_[anchor].taste;
    own.audience = 3 * anchor_likeness_[anchor].audience;
    own.weight = 10 * anchor_weights_[anchor];
    own.surprise_by_weight = own.weight * own.surprise;
    own.surprise_by_taste = own.taste * own.surprise;
    chosen.nodes[kItem].push_back(pair.own().nodes[anchor]);
    append_inputs(moments, own, chosen.inputs[kItem]);
  }
  add_unranked(pair.own(), pair.anchors, wanted, chosen.nodes[kItem]);
}

void Guide::add_raters(const Graph& graph, const Bounds& bounds, const Pair& pair,
                       Neighbourhood& chosen) const {
  const auto votes = index_.votes(pair.item);
  const size_t wanted = bounds.kept_of(pair.item.moments.count);
  for (size_t rank = 0; rank < std::min(wanted, ranked_votes_.size()); ++rank) {
    const Vote vote = votes[ranked_votes_[rank]];
    const auto [taste, audience] = rater_likeness_[ranked_votes_[rank]];
    const float said = vote.residual / float{kResidualUnit};
    RaterInputs own{};
    own.gap = said - (rank < kNearest ? pair.expectations[rank] : 0);
    own.taste = 6 * taste;
    own.audience = 3 * audience;
    own.weight = rank < kNearest ? 10 * pair.rater_weights[rank] : 0;
    own.gap_by_weight = own.weight * own.gap;
    own.said_by_taste = own.taste * said;
    const uint32_t user = index_.user(vote.rater);
    chosen.nodes[kUser].push_back(user);
    append_inputs(graph.moments(kUser, user), own, chosen.inputs[kUser]);
  }
  add_unranked(pair.histories[kItem].row, votes.size, wanted, chosen.nodes[kUser]);
}

void Guide::describe_the_rest(const Graph& graph, Neighbourhood& chosen) {
  for (int side : {kUser, kItem}) {
    for (size_t at = chosen.inputs[side].size() / kGuidedInputs; at < chosen.nodes[side].size();
         ++at) {
      append_inputs(graph.moments(side, chosen.nodes[side][at]), RaterInputs{},
                    chosen.inputs[side]);
    }
  }
}

}  // namespace igmc

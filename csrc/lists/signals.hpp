// The raw evidence for each candidate. docs/lists.md gives the formulas.
#pragma once

#include "lists/ridge.hpp"
#include "lists/votes.hpp"

namespace igmc {

constexpr size_t kShortlist = 128;    // candidates that the regressions know of
constexpr size_t kBasisHistory = 63;  // entries that they know of
constexpr size_t kReasons = 3;
enum Plane { kRated, kLiked, kPlanes };  // who rated, and how much they liked it
constexpr size_t kRidges = 2;
constexpr float kRidgeShares[kRidges] = {0.5f, 2.5f};  // of the mean of the diagonal
enum Side { kWhole, kSurprise, kRecent, kSides = kRecent + kRecencies };  // what is regressed

struct Signals {
  uint32_t item;
  ItemSums sums;
  Moments moments;
  Votes votes;
  float by_peers;
  float regressed[kPlanes][kRidges][kSides];
  float cosine[kPlanes], best_cosine[kPlanes], recent_cosine[kRecencies];
  float share_given[kPlanes];  // of each entry's raters, those who rated the candidate
  float walk;                  // the same, with rare entries counting for more
  float alike_surprise, alike_weight;
  float disliked, welcome;  // squared cosines, with the entries that lack interest and that have it
  float after[kRecencies], before[kRecencies];
  float trend[3], earlier;  // its raters just before the history's last time, and all before it
  uint32_t reasons[kReasons];
};

// Everything is worked out on the graph without the query's owner.
class Examiner {
 public:
  void open(const Graph& graph, Together& together, const Reading& reading, const Query& query,
            size_t threads);

  // By item. Negative for the history's own items.
  const std::vector<float>& promise() const { return promise_; }
  Span<const ItemSums> item_sums() const { return reader_.items(); }
  const Profile& profile() const { return profile_; }
  const Poll& poll() const { return poll_; }
  float users() const { return reader_.total().raters; }
  double time_spread() const { return reading_->time_spread; }

  // Those of the most promising items. An item's signals do not depend on what else is asked for.
  const std::vector<Signals>& shortlist() const { return shortlist_; }
  void examine(Span<const uint32_t> items, std::vector<Signals>& out);

 private:
  Moments moments_of(uint32_t item) const;  // without the owner
  void weigh_entries();
  void gather(Span<const uint32_t> items, size_t rows, Signals* out, size_t count);
  void fit_regressions(int plane);
  void apply_regressions(Signals* out, size_t count) const;
  void compare_with_history(const PairSums* sums, Signals& signals) const;
  void find_trend(Signals& signals) const;

  const Graph* graph_;
  const Reading* reading_;
  uint32_t owner_;
  std::vector<int32_t> own_scores_;  // by item
  std::vector<uint32_t> own_items_;
  Together::Reader reader_;
  Profile profile_;
  Poll poll_;
  std::vector<float> promise_;
  std::vector<Signals> shortlist_;

  struct EntryWeights {
    float side[kPlanes][kSides], inverse_norm[kPlanes], surprise;
  };
  std::vector<EntryWeights> weights_;
  std::vector<uint32_t> columns_;  // the items of the sums in hand
  const PairSums* sums_;
  std::vector<float> shared_[kPlanes];
  Ridge solvers_[kPlanes];
  std::vector<float> solutions_;  // [planes, ridges, basis + 1, sides]
  size_t basis_;
};

float mean_cosine(const PairSums& both, const ItemSums& first, const ItemSums& second);

// The `count` items of the largest positive `promise`, the largest first.
void most_promising(const Graph& graph, const std::vector<float>& promise, size_t count,
                    std::vector<uint32_t>& out);

}  // namespace igmc

// The guided preset's first hop: the most telling neighbours, and the inputs of each node.
// docs/guided.md gives the formulas.
#pragma once

#include "extract/neighbourhood.hpp"
#include "guide/inputs.hpp"
#include "guide/numerics.hpp"
#include "guide/rater_index.hpp"
#include "guide/traits.hpp"

namespace igmc {

class Guide {
 public:
  // Says that the next pairs are one user's with these items, and so can share work.
  void expect(Commons& commons, Span<const uint32_t> items) {
    commons_ = &commons;
    expected_ = items;
    is_indexed_ = false;
  }

  // The target on `thinned_side`, if any, is first made a newcomer, as practice for real ones.
  // `time` is the pair's, or NaN.
  void choose_first_hop(const Graph& graph, const Bounds& bounds, const Context& context,
                        double time, int thinned_side, Random& random, Neighbourhood& chosen);

  // Gives the nodes that have no inputs yet their statistics alone.
  static void describe_the_rest(const Graph& graph, Neighbourhood& chosen);

 private:
  struct Pair;
  struct AnchorFacts {
    float offset, log_count;
  };
  // One of the user's ratings.
  struct Recalled {
    float lead;  // its score, less the item's share of the prior
    Traits::Of traits;
  };

  void index_anchors(const Graph& graph, const Pair& pair, int thinned_side);
  void rank_anchors(const Graph& graph, const Bounds& bounds, Pair& pair);
  void weigh_anchors(const Graph& graph, Pair& pair);
  void rank_raters(const Bounds& bounds, Pair& pair);
  void weigh_raters(Pair& pair);
  void survey_anchors(Pair& pair) const;
  void survey_raters(Pair& pair) const;
  void describe_targets(const Pair& pair, Neighbourhood& chosen) const;
  void add_items(const Bounds& bounds, const Pair& pair, Neighbourhood& chosen) const;
  void add_raters(const Graph& graph, const Bounds& bounds, const Pair& pair,
                  Neighbourhood& chosen) const;

  void pose_process(const Graph& graph, const Pair& pair, const std::vector<uint32_t>& ranked,
                    LinearSystem& system);

  // In context.cpp.
  void recall_user(const Graph& graph, const Context& context, const Pair& pair);
  template <class Fact, class FactOf, class More>
  float shift_by(const Graph& graph, const Pair& pair, float share_in_ranking, Fact of_target,
                 FactOf of_anchor, More more);
  void weigh_times(const Graph& graph, const Context& context, double time, Pair& pair);
  void weigh_item_traits(const Graph& graph, const Context& context, Pair& pair);
  void weigh_user_traits(const Graph& graph, const Context& context, Pair& pair);

  Commons* commons_ = nullptr;
  RaterIndex index_;
  RaterIndex nearest_index_;  // of one pair's nearest anchors, when index_ is not pairwise
  Span<const uint32_t> expected_;
  Roll::Lists asked_;
  bool is_indexed_ = false, is_pairwise_ = false, is_recalled_ = false;
  Thinner thinner_;
  std::vector<uint32_t> places_;
  std::vector<AnchorFacts> anchor_facts_;
  std::vector<Recalled> recalled_;

  // For the pair in hand: by anchor, and by vote on the target item.
  std::vector<Likeness> anchor_likeness_, rater_likeness_;
  std::vector<Standing> standings_;
  std::vector<float> anchor_weights_;
  std::vector<uint32_t> ranked_anchors_, ranked_votes_, reranked_;
  std::vector<float> scores_;
  std::vector<uint32_t> sorting_;
};

}  // namespace igmc

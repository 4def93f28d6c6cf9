// The guided preset's first hop: the most telling neighbours, and the inputs of each node.
// docs/guided.md gives the formulas.
#pragma once

#include "extract/neighbourhood.hpp"
#include "guide/inputs.hpp"
#include "guide/rater_index.hpp"

namespace igmc {

class Guide {
 public:
  // Says that the next so many pairs are one user's, and so can share work.
  void expect(size_t pairs) {
    expected_pairs_ = pairs;
    is_indexed_ = false;
  }

  // The target on `thinned_side`, if any, is first made a newcomer, as practice for real ones.
  void choose_first_hop(const Graph& graph, const Bounds& bounds, int thinned_side, Random& random,
                        Neighbourhood& chosen);

  // Gives the nodes that have no inputs yet their statistics alone.
  static void describe_the_rest(const Graph& graph, Neighbourhood& chosen);

 private:
  struct Pair;

  void index_anchors(const Graph& graph, const Pair& pair);
  void rank_anchors(const Bounds& bounds, Pair& pair);
  void weigh_anchors(const Graph& graph, Pair& pair);
  void rank_raters(const Bounds& bounds, Pair& pair);
  void weigh_raters(Pair& pair);
  void describe_targets(const Pair& pair, Neighbourhood& chosen) const;
  void add_items(const Bounds& bounds, const Pair& pair, Neighbourhood& chosen) const;
  void add_raters(const Graph& graph, const Bounds& bounds, const Pair& pair,
                  Neighbourhood& chosen) const;

  RaterIndex index_;
  RaterIndex nearest_index_;  // of one pair's nearest anchors, when index_ is not pairwise
  size_t expected_pairs_ = 0;
  bool is_indexed_ = false, is_pairwise_ = false;
  Thinner thinner_;
  std::vector<uint32_t> places_;

  // For the pair in hand: by anchor, and by vote on the target item.
  std::vector<Likeness> anchor_likeness_, rater_likeness_;
  std::vector<float> anchor_weights_;
  std::vector<uint32_t> ranked_anchors_, ranked_votes_;
  std::vector<float> scores_;
  std::vector<uint64_t> sorting_;
};

}  // namespace igmc

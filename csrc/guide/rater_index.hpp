// Who else rated some of one user's items (the anchors), and how alike that makes the items.
//
// The user's own ratings enter nothing here but each rater's `agreement`, and all sums are in
// integers. So one index serves all of the user's pairs, and each can take its own term out
// exactly.
#pragma once

#include "guide/history.hpp"

namespace igmc {

constexpr int kResidualUnit = 256;

struct Likeness {
  float taste;     // cosine of the residuals
  float audience;  // cosine of who rated
};

struct Vote {
  uint32_t rater;  // in the index
  int32_t residual;
};

// One item, as the other users see it.
struct Column {
  Moments moments;
  size_t first_vote, end_vote;
  int32_t offset;        // in score units, times kOffsetShare
  int32_t own_residual;  // the user's score less that offset, if the item is an anchor
  Likeness inverse_norms;
  Likeness with_itself;
};

struct Rater {
  uint32_t user;
  uint32_t begin = 0, end = 0;  // of its entries
  int32_t offset;
  int32_t residual_sum = 0;
  int64_t agreement = 0;  // the sum of its residuals times the user's own
  Likeness inverse_norms;
};

class RaterIndex {
 public:
  struct Entry {
    uint16_t anchor;
    int16_t residual;
  };

  // `places` are the anchors' places in the user's `own` row. With `pairwise`, fills `between` too.
  void build(const Graph& graph, uint32_t user, const Row& own, Span<const uint32_t> places,
             bool pairwise);

  // An item that is no anchor. Its votes last until the next call.
  Column visit(const Graph& graph, const History& item);

  // Its likeness to each anchor.
  void compare(const Column& item, Likeness* out);

  const Column& anchor(size_t index) const { return anchors_[index]; }
  const Rater& rater(uint32_t index) const { return raters_[index]; }
  Span<const Vote> votes(const Column& item) const {
    return {votes_.data() + item.first_vote, item.end_vote - item.first_vote};
  }
  Span<const Entry> entries(const Rater& of) const {  // in the anchors' order
    return {entries_.data() + of.begin, of.end - of.begin};
  }
  Likeness between(size_t a, size_t b) const {
    const size_t later = std::max(a, b);
    return pairwise_[later * (later + 1) / 2 + std::min(a, b)];
  }

 private:
  Column read(const Graph& graph, const History& item, size_t first_vote);
  void compare_with_first(size_t count, const Column& item, Likeness* out);

  uint32_t user_ = 0;
  std::vector<uint32_t> index_of_;  // by user of the graph: its place in raters_ + 1, or 0
  std::vector<Rater> raters_;
  std::vector<Column> anchors_;
  std::vector<Vote> votes_;
  std::vector<Entry> entries_;
  std::vector<int64_t> sums_;
  std::vector<Likeness> pairwise_;  // the lower triangle
};

// Turns a user's sums over shared items into a likeness. `others` leaves the target item out.
inline Likeness user_inverse_norms(const Moments& of, int64_t others) {
  return {1 / std::sqrt(scatter(of) + kUserTastePrior), 1 / std::sqrt(others + 1.0f)};
}

// In residual units, rounded.
inline int32_t to_residual(int32_t score) {
  static_assert(kScoreUnit == 4 * kResidualUnit);
  return (score + 2) >> 2;
}

}  // namespace igmc

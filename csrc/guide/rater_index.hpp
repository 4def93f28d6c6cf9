// Who else rated some of one user's items (the anchors), and how alike that makes the items.
//
// The user's own ratings enter nothing here but each rater's agreement, and all sums are in
// integers. So one index serves all of the user's pairs, and each can take its own term out
// exactly. Sums for two items that the commons keep are read from there, and the rest are made from
// the index. Both ways give the same numbers. It holds only the raters that either needs.
#pragma once

#include "guide/commons.hpp"
#include "guide/history.hpp"
#include "guide/roll.hpp"

namespace igmc {

constexpr uint32_t kNone = UINT32_MAX;

struct Vote {
  uint32_t rater;  // in the index
  int32_t residual;
};

// One item, as the other users see it.
struct Column {
  uint32_t item;
  Moments moments;
  size_t first_vote, end_vote;
  int32_t offset;        // in score units, times kOffsetShare
  int32_t own_residual;  // the user's score less that offset, if the item is an anchor
  Likeness inverse_norms;
  Likeness with_itself;
  uint32_t slot;     // in the commons, if they serve for it
  uint32_t row_end;  // where its votes end in its row
  int64_t squares;   // of its residuals

  bool complete();  // from those; false if that costs it its slot
};

// Another user's votes on the anchors.
struct Rater {
  static constexpr int kAgreementShift = 25;

  int64_t sums;  // of its residuals, and above that of their products with the user's own
  uint32_t first_entry;
  uint16_t entries;
  uint16_t served;  // its first entries, which the commons rightly count; and kWithdrawn

  static constexpr uint16_t kWithdrawn = 1 << 15;  // one of its entries is not in its sums
  int32_t shared() const { return entries - (served >= kWithdrawn); }

  static int64_t term(int32_t residual, int32_t own) {
    return residual * (own * (int64_t{1} << kAgreementShift) + 1);
  }
  // The sum of its residuals times the user's own, each of those less `own_offset`.
  static int64_t agreement(int64_t sums, int64_t own_offset) {
    const int64_t products = (sums + (1 << (kAgreementShift - 1))) >> kAgreementShift;
    return products - own_offset * (sums - products * (1 << kAgreementShift));
  }
};

class RaterIndex {
 public:
  struct Entry {
    uint16_t place;  // of the anchor
    int16_t residual;
  };

  // `ratings` are the anchors' places in the user's `own` row. An item, be it an anchor or not, may
  // then be asked about if its voters are among `asked`.
  void build(const Graph& graph, Commons& commons, uint32_t user, const Row& own,
             Span<const uint32_t> ratings, const Roll::Lists& asked, bool pairwise);

  // An item that is no anchor. Its votes last until the next call.
  Column visit(const Graph& graph, uint32_t item, const History& history);

  // Its likeness to each anchor.
  void compare(const Graph& graph, const Column& item, Likeness* out);

  // Takes one anchor's votes out of the raters' sums, in place of the last one's. It may be kNone.
  void withdraw(uint32_t anchor);

  const Column& anchor(size_t index) const { return anchors_[index]; }
  const Rater& rater(uint32_t index) const { return raters_[index]; }
  uint32_t user(uint32_t index) const { return roll_.user(index); }
  Span<const Vote> votes(const Column& item) const {
    return {votes_.data() + item.first_vote, item.end_vote - item.first_vote};
  }
  Span<const Entry> entries(const Rater& of) const {
    return {entries_.data() + of.first_entry, of.entries};
  }

  // The index orders the anchors its own way: those that the commons serve come first.
  uint32_t place(size_t anchor) const { return places_[anchor]; }
  // After a pairwise build: by places, the lower triangle.
  const float* covariances() const { return covariances_.data(); }
  // Likewise: one anchor's likeness to each.
  void look_up(size_t anchor, Likeness* out) const;

 private:
  // What the commons hold of a user whose votes they do not rightly count.
  struct Exception {
    uint32_t user, rater;  // the rater is kNone if the user is not in the graph
    size_t first_term, end_term;
  };

  // Entries that are yet to be multiplied by a vote.
  struct Pending {
    uint32_t first_entry;
    uint16_t entries;
    int16_t residual;
  };
  // All that reading a vote needs of its rater, so that it waits for memory only once.
  struct Tally {
    uint16_t votes;
    int16_t offset;
  };
  struct Read;
  struct AddUp;

  uint32_t end_of_votes(const Graph& graph, const Row& row, bool has_own) const;
  void call_roll(const Graph& graph, const Roll::Lists& asked);
  void read(const Row& row, size_t first_vote, Column& column);
  void read_anchors(const Graph& graph);
  bool complete_anchors();
  void order_anchors();
  void make_room();
  void enter(uint32_t place);

  // In comparison.cpp.
  void find_exceptions();
  void compare_served();
  void fill_row(const int64_t* sums, uint32_t place);
  void compare_with_earlier(uint32_t place);
  int64_t* add_up_entries(const Column& item, bool beyond_served);
  void add_from_commons(const Graph& graph, const Column& item, int64_t* sums);
  void to_likeness(const int64_t* sums, const Column& item, size_t count, Likeness* out) const;

  Commons* commons_ = nullptr;
  uint32_t user_ = 0, withdrawn_ = kNone;
  std::vector<Column> anchors_;
  std::vector<Vote> votes_;
  std::vector<Entry> entries_;

  Roll roll_;
  Roll::Lists called_;
  std::vector<Rater> raters_;  // by number in the roll
  std::vector<Tally> tallies_;

  // By place, of which the first `served_` have slots, in their order.
  size_t served_ = 0;
  std::vector<uint32_t> places_, order_, slots_;
  std::vector<int32_t> offsets_;  // in residual units
  std::vector<Likeness> norms_;
  std::vector<const Commons::Cell*> rows_;
  std::vector<uint16_t> place_of_slot_;  // + 1, and zero between builds

  std::vector<Exception> exceptions_;
  std::vector<Entry> terms_;
  std::vector<uint32_t> excepted_;
  std::vector<int64_t> sums_, triangle_;
  std::vector<Likeness> pairwise_, by_place_;
  std::vector<float> covariances_;
  std::vector<Pending> pending_;
  std::vector<uint32_t> product_places_;
  std::vector<int32_t> products_;
};

}  // namespace igmc

// How often items are rated together. All sums are integers, so a user's terms come out exactly.
//
// Sums among the most rated items are kept once made, within a fixed budget, and the rest are made
// on demand. Both ways give the same numbers.
#pragma once

#include "graph/follower.hpp"

namespace igmc {

constexpr uint32_t kNobody = UINT32_MAX;
constexpr uint32_t kMaxCounted = 2048;  // of one user's items; the first in key order
constexpr uint32_t kKeptItems = 4096;   // their table takes 128 MB, or twice that with times
constexpr int kFullWeight = 31;         // of a top rating; 32 bits then hold 4 million raters
constexpr int kNearTurns = 20;

// A number for each score, in steps of 1/32 of a standard deviation.
class ByScore {
 public:
  static constexpr size_t kSteps = 2048;

  explicit ByScore(Span<const float> values) : values_(values.begin(), values.end()) {
    require(values.size == kSteps, "a table by score has the wrong length");
  }
  static size_t step(int16_t score) { return (score + 32768) >> 5; }
  float operator()(int16_t score) const { return values_[step(score)]; }

 private:
  std::vector<float> values_;
};

// Over the users who rated both a first item and a second.
struct PairSums {
  uint32_t raters = 0;
  uint32_t liking = 0;  // the products of their weights, which fall with the user's activity
  uint32_t after = 0;   // how closely the second followed the first
  uint32_t before = 0;

  void add(const PairSums& terms, int sign = 1) {
    raters += sign * terms.raters, liking += sign * terms.liking;
    after += sign * terms.after, before += sign * terms.before;
  }
};

// An item's sums with itself, and with all items. For the whole graph: those of all with all.
struct ItemSums {
  int64_t raters = 0, liking = 0, raters_with_all = 0, liking_with_all = 0;
};

class Together : public Follower {
 public:
  // `liking` runs from 0 to 1.
  Together(ByScore liking, bool is_timed, uint32_t kept_items = kKeptItems);

  const ByScore& liking() const { return liking_; }
  bool is_timed() const { return width_ > 2; }

  // One thread's view of the sums, less those of one user.
  class Reader {
   public:
    void open(Together& together, const Graph& graph, uint32_t left_out);

    Span<const ItemSums> items() const { return {items_.data(), items_.size()}; }
    const ItemSums& total() const { return total_; }

    // The sums of each of the first `rows` of `items` with each of them: [rows, items].
    const PairSums* among(Span<const uint32_t> items, size_t rows);

    // One item's sums with each item of the graph.
    std::vector<PairSums> with_every_item(uint32_t item) const;

   private:
    Together* together_;
    const Graph* graph_;
    uint32_t left_out_;
    std::vector<ItemSums> items_;
    ItemSums total_;
    std::vector<uint16_t> places_;  // by item: its place + 1, or 0
    std::vector<uint32_t> slots_;
    std::vector<PairSums> sums_, walked_;
  };

 private:
  struct Counted;
  struct KeptRow {
    std::once_flag made;
    uint32_t* cells = nullptr;  // [slots + 1, width_]; slot 0 takes the items that are not kept
  };

  Counted counted(const Graph& graph, uint32_t user) const;
  template <class Visit>
  void walk(const Graph& graph, uint32_t item, Visit visit) const;
  uint32_t slot(uint32_t item) const { return item < slots_.size() ? slots_[item] : 0; }
  const uint32_t* kept_row(const Graph& graph, uint32_t item);
  void add_to(uint32_t* cells, uint32_t item, const PairSums& terms, int sign) const;
  void start(const Graph& graph) override;
  void follow(const Graph& last, const Graph& graph, const std::vector<uint32_t>& users) override;
  void add_changed(const Counted& user, const Counted& otherwise, int sign);

  const ByScore liking_;
  const size_t width_, kept_items_;
  std::vector<uint8_t> weights_;  // [activity levels, score steps]

  std::vector<ItemSums> items_;
  ItemSums total_;
  std::vector<uint32_t> slots_;  // by item: from 1, or 0
  Table table_;
  std::vector<KeptRow> rows_;  // by slot
};

}  // namespace igmc

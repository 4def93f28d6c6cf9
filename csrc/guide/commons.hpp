// What the guide's work on all users has in common: each user's offset, and sums over the common
// raters of every two of the most rated items.
//
// The sums are of leads: scores less the rater's offset, in residual units. They are integers, so
// whoever reads them can exactly take out the terms of some users and put in others.
#pragma once

#include "graph/follower.hpp"
#include "guide/likeness.hpp"

namespace igmc {

constexpr uint32_t kNoSlot = UINT32_MAX;

// A user, as a rater of others' items.
struct Standing {
  Likeness inverse_norms;
  int32_t offset;
};

class Commons : public Follower {
 public:
  // Modulo 2³², for the item of a row and that of a column.
  enum Sum { kProducts, kRowLeads, kColumnLeads, kRaters };
  typedef uint32_t Cell __attribute__((vector_size(16)));

  struct Lead {
    uint16_t slot;
    int16_t lead;

    bool operator==(Lead other) const { return slot == other.slot && lead == other.lead; }
  };

  // Sums of leads give sums of residuals only if the items' offsets are whole residual units.
  // Without `most_items`, offsets keep their finer units and no sums are kept.
  explicit Commons(std::optional<uint16_t> most_items) : most_items_(most_items) {}

  int32_t item_offset(const Moments& of) const;
  const int16_t* user_offsets() const { return user_offsets_.data(); }
  const Standing& standing(uint32_t user) const { return standings_[user]; }

  const Moments& moments(uint32_t slot) const { return kept_[slot].moments; }  // of its leads
  size_t slots() const { return kept_.size(); }
  uint32_t slot(uint32_t item) const { return item < slots_.size() ? slots_[item] : kNoSlot; }

  // The cells of a slot with itself and with each earlier one. They are made when first asked for.
  const Cell* row(const Graph& graph, uint32_t slot);

  // A user's terms in the sums, in the order of the slots.
  Span<const Lead> leads(uint32_t user) const;
  const Lead* find_lead(uint32_t user, uint32_t slot) const;

  // Those whose terms are out of date. A few may be, so that an edit that is soon undone is cheap.
  const std::vector<uint32_t>& stale_users() const { return stale_; }

  // The places in the item's row between the end of the raters that the sums count, and `end`.
  std::pair<uint32_t, uint32_t> between_ends(const Graph& graph, uint32_t slot, uint32_t end) const;

 private:
  struct Kept {
    uint32_t item;
    uint64_t last_key;  // of the raters that count
    Moments moments;
    std::once_flag once;
    bool is_made = false;
  };

  void start(const Graph& graph) override;
  void follow(const Graph& last, const Graph& graph, const std::vector<uint32_t>& users) override;
  void describe(const Graph& graph, uint32_t user);
  std::vector<Lead> present_leads(const Graph& graph, uint32_t user) const;
  Cell* cells(size_t slot) const { return table_.cells<Cell>() + triangle(slot); }
  void add_terms(uint32_t user, const Lead* row, uint32_t sign);
  void refresh(const Graph& graph, uint32_t user);

  const std::optional<uint16_t> most_items_;
  std::vector<Standing> standings_;
  std::vector<int16_t> user_offsets_;     // again, since alone they fit the cache
  std::vector<std::vector<Lead>> leads_;  // by user
  std::vector<uint32_t> stale_;
  std::vector<uint32_t> slots_;  // by item
  std::vector<Kept> kept_;
  Table table_;
};

}  // namespace igmc

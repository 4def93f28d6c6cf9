// The sums over two items' common voters: from the commons where they serve, else from the index.
#include "guide/rater_index.hpp"

namespace igmc {
namespace {

constexpr size_t kBlock = 4, kVotesAhead = 6;

// One addition keeps two sums: the products in the low bits, and their number above them.
constexpr int kCountShift = 44;
constexpr int64_t kOneMore = int64_t{1} << kCountShift;

// From leads to residuals: Σ (a − c)(b − d) = Σab − d Σa − c Σb + n c d.
int64_t sums_of(const Commons::Cell& cell, uint32_t row_offset, uint32_t column_offset) {
  const uint32_t raters = cell[Commons::kRaters];
  const uint32_t products = cell[Commons::kProducts] - row_offset * cell[Commons::kColumnLeads] -
                            column_offset * (cell[Commons::kRowLeads] - raters * row_offset);
  return raters * kOneMore + products;
}

void add_products(int64_t residual, Span<const RaterIndex::Entry> others, int64_t sign,
                  int64_t* sums) {
  for (const auto other : others)
    sums[other.place] += sign * (residual * other.residual + kOneMore);
}

// With every two of one user's entries, which are in the order of their places.
void add_among(Span<const RaterIndex::Entry> entries, int64_t sign, int64_t* sums) {
  for (size_t at = 1; at < entries.size; ++at) {
    add_products(entries[at].residual, {entries.data, at}, sign,
                 sums + triangle(entries[at].place));
  }
}

}  // namespace

void RaterIndex::find_exceptions() {
  terms_.clear();
  uint16_t* place_of = room(place_of_slot_, commons_->slots());
  for (uint32_t place = 0; place < served_; ++place) place_of[slots_[place]] = place + 1;
  for (Exception& exception : exceptions_) {
    exception.first_term = terms_.size();
    for (const auto [slot, lead] : commons_->leads(exception.user)) {
      if (!place_of[slot]) continue;
      const uint16_t place = place_of[slot] - 1;
      terms_.push_back({place, static_cast<int16_t>(lead - offsets_[place])});
    }
    exception.end_term = terms_.size();
    if (exception.rater != kNone) raters_[exception.rater].served = 0;
  }
  for (uint32_t place = 0; place < served_; ++place) place_of[slots_[place]] = 0;
}

void RaterIndex::to_likeness(const int64_t* sums, const Column& item, size_t count,
                             Likeness* out) const {
  const size_t served = item.slot == kNoSlot ? 0 : std::min(served_, count);
  const Likeness own = item.inverse_norms, *norms = norms_.data();
  const auto convert = [&](size_t first, size_t end, auto products_of) {
    for (size_t place = first; place < end; ++place) {
      const auto voters = static_cast<int32_t>((sums[place] + kOneMore / 2) >> kCountShift);
      const float products = products_of(sums[place] - voters * kOneMore);
      out[place] = {products * kProductUnit * (own.taste * norms[place].taste),
                    voters * (own.audience * norms[place].audience)};
    }
  };
  convert(0, served, [](int64_t products) { return static_cast<int32_t>(products); });
  convert(served, count, [](int64_t products) { return products; });
}

void RaterIndex::compare_served() {
  int64_t* sums = room(triangle_, triangle(served_));
  for (size_t place = 0; place < served_; ++place) {
    const Commons::Cell *cells = rows_[place], *next = rows_[std::min(place + 2, served_ - 1)];
    int64_t* __restrict row = sums + triangle(place);
    const uint32_t own = offsets_[place];
    for (size_t earlier = 0; earlier < place; ++earlier) {
      __builtin_prefetch(next + slots_[earlier]);
      row[earlier] = sums_of(cells[slots_[earlier]], own, offsets_[earlier]);
    }
  }
  for (const auto [user, rater, first, end] : exceptions_) {
    add_among({terms_.data() + first, end - first}, -1, sums);
    if (rater != kNone) add_among(entries(raters_[rater]), 1, sums);
  }
  for (size_t place = 0; place < served_; ++place) {
    const Column& anchor = anchors_[order_[place]];
    to_likeness(sums + triangle(place), anchor, place, &pairwise_[triangle(place)]);
    pairwise_[triangle(place) + place] = anchor.with_itself;
  }
}

void RaterIndex::compare_with_earlier(uint32_t place) {
  const Column& anchor = anchors_[order_[place]];
  to_likeness(add_up_entries(anchor, false), anchor, place, &pairwise_[triangle(place)]);
  pairwise_[triangle(place) + place] = anchor.with_itself;
}

// By place, over the entries of the item's voters.
int64_t* RaterIndex::add_up_entries(const Column& item, bool beyond_served) {
  const size_t spare = anchors_.size();
  int64_t* __restrict sums = room(sums_, spare + kBlock);
  std::fill_n(sums, spare + kBlock, 0);
  const Rater* raters = raters_.data();
  const Entry* entries = entries_.data();
  const auto item_votes = votes(item);
  for (const Vote& vote : item_votes) {
    const Rater& rater = raters[vote.rater];
    const uint32_t first = beyond_served ? rater.served % Rater::kWithdrawn : 0;
    if (beyond_served && first == rater.entries) continue;
    if (&vote + kVotesAhead < item_votes.end()) {
      __builtin_prefetch(entries + raters[(&vote)[kVotesAhead].rater].first_entry);
    }
    const int64_t residual = vote.residual;
    const Entry* block = entries + rater.first_entry + first;
    size_t left = rater.entries - first;
    for (; left > kBlock; left -= kBlock, block += kBlock) {
      add_products(residual, {block, kBlock}, 1, sums);
    }
    // A whole last block spares branches. What lies past its end adds to spare sums.
#pragma GCC unroll 4
    for (size_t k = 0; k < kBlock; ++k) {
      const size_t place = block[k].place, is_real = -size_t{k < left};
      sums[(place & is_real) | ((spare + k) & ~is_real)] += residual * block[k].residual + kOneMore;
    }
  }
  return sums;
}

void RaterIndex::add_from_commons(const Graph& graph, const Column& item, int64_t* sums) {
  const Commons::Cell* own = commons_->row(graph, item.slot);
  const int32_t offset = item.offset / 4;
  const size_t earlier = std::lower_bound(&slots_[0], &slots_[0] + served_, item.slot) - &slots_[0];
  for (size_t place = earlier; place < served_; ++place) __builtin_prefetch(rows_[place] + item.slot);
  for (size_t place = 0; place < earlier; ++place) {
    sums[place] += sums_of(own[slots_[place]], offset, offsets_[place]);
  }
  for (size_t place = earlier; place < served_; ++place) {
    sums[place] += sums_of(rows_[place][item.slot], offsets_[place], offset);
  }
  for (const auto [user, rater, first, end] : exceptions_) {
    if (const auto* lead = commons_->find_lead(user, item.slot)) {
      add_products(lead->lead - offset, {terms_.data() + first, end - first}, -1, sums);
    }
  }
}

void RaterIndex::compare(const Graph& graph, const Column& item, Likeness* out) {
  const bool is_served = item.slot != kNoSlot && served_ > 0;
  int64_t* sums = add_up_entries(item, is_served);
  if (is_served) add_from_commons(graph, item, sums);
  const size_t count = anchors_.size();
  to_likeness(sums, item, count, room(by_place_, count));
  for (size_t anchor = 0; anchor < count; ++anchor) out[anchor] = by_place_[places_[anchor]];
}

}  // namespace igmc

// The sums over two items' common voters: from the commons where they serve, else from the index.
#include "guide/rater_index.hpp"
#include "simd.hpp"

namespace igmc {
namespace {

constexpr size_t kBlock = 8;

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
  for (uint32_t place = 0; place < served_; ++place) fill_row(sums + triangle(place), place);
}

void RaterIndex::fill_row(const int64_t* sums, uint32_t place) {
  const Column& anchor = anchors_[order_[place]];
  Likeness* row = &pairwise_[triangle(place)];
  to_likeness(sums, anchor, place, row);
  row[place] = anchor.with_itself;
  std::transform(row, row + place + 1, &covariances_[triangle(place)], covariance);
}

void RaterIndex::compare_with_earlier(uint32_t place) {
  fill_row(add_up_entries(anchors_[order_[place]], false), place);
}

void RaterIndex::look_up(size_t anchor, Likeness* out) const {
  const uint32_t own = places_[anchor];
  for (uint32_t place = 0; place < order_.size(); ++place) {
    out[order_[place]] = pairwise_[place < own ? triangle(own) + place : triangle(place) + own];
  }
}

// Most raters have few entries, and a loop over each one's would mispredict its end. So whole
// blocks of products are laid end to end, each over the idle part of the last, and added at the
// end.
struct RaterIndex::AddUp {
  template <class Isa>
  static IGMC_INLINE void run(RaterIndex& self, Span<const Pending> pending,
                              int64_t* __restrict sums) {
    typedef int32_t Block __attribute__((vector_size(4 * kBlock)));
    static_assert(sizeof(Entry) == 4 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    const Entry* entries = self.entries_.data();
    uint32_t* const places = room(self.product_places_, kBlock * pending.size);
    int32_t* const values = room(self.products_, kBlock * pending.size);
    size_t count = 0;
    for (auto [first, left, residual] : pending) {
      for (; left > kBlock; left -= kBlock, first += kBlock) {
        add_products(residual, {entries + first, kBlock}, 1, sums);
      }
      Block block;
      std::memcpy(&block, entries + first, sizeof block);
      const Block place = block & 0xffff, value = (block >> 16) * residual;
      std::memcpy(places + count, &place, sizeof place);
      std::memcpy(values + count, &value, sizeof value);
      count += left;
    }
    for (size_t at = 0; at < count; ++at) sums[places[at]] += values[at] + kOneMore;
  }
};

// By place, over the entries of the item's voters.
int64_t* RaterIndex::add_up_entries(const Column& item, bool beyond_served) {
  int64_t* sums = room(sums_, anchors_.size());
  std::fill_n(sums, anchors_.size(), 0);
  const Rater* raters = raters_.data();
  const Entry* entries = entries_.data();
  Pending* const first = room(pending_, kMaxRaters + 1);
  Pending* __restrict next = first;
  const uint16_t mask = beyond_served ? Rater::kWithdrawn - 1 : 0;
  for (const auto [index, residual] : votes(item)) {
    const Rater& rater = raters[index];
    const uint16_t passed = rater.served & mask, left = rater.entries - passed;
    __builtin_prefetch(entries + (left ? rater.first_entry + passed : 0));
    *next = {rater.first_entry + passed, left, static_cast<int16_t>(residual)};
    next += left > 0;
  }
  dispatch<AddUp>(*this, Span<const Pending>{first, static_cast<size_t>(next - first)}, sums);
  return sums;
}

void RaterIndex::add_from_commons(const Graph& graph, const Column& item, int64_t* sums) {
  const Commons::Cell* own = commons_->row(graph, item.slot);
  const int32_t offset = item.offset / 4;
  const size_t earlier = std::lower_bound(&slots_[0], &slots_[0] + served_, item.slot) - &slots_[0];
  for (size_t place = earlier; place < served_; ++place)
    __builtin_prefetch(rows_[place] + item.slot);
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

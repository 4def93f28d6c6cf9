#include "guide/rater_index.hpp"

#include <cstring>
#include <numeric>
#include <utility>

#include "simd.hpp"

namespace igmc {
namespace {

constexpr size_t kSpareEntries = 16;  // that a block may read past the last
constexpr uint32_t kVotesAhead = 320;

// Rows are too short for the processor to learn to fetch them ahead.
IGMC_INLINE void prefetch(const Row& row, uint32_t first, uint32_t end) {
  for (uint32_t at = first; at < end; at += 32) {
    __builtin_prefetch(row.nodes + at), __builtin_prefetch(row.scores + at);
    __builtin_prefetch(row.nodes + std::min(at + 16, end));
  }
}

}  // namespace

// The votes of those on the roll.
struct RaterIndex::Read {
  template <class Isa>
  static IGMC_INLINE void run(RaterIndex& self, const Row& row, Column& column) {
    Vote* __restrict next = self.votes_.data() + column.first_vote;
    Tally* __restrict tallies = self.tallies_.data();
    const int16_t* scores = row.scores;
    const uint32_t *nodes = row.nodes, own = self.user_, end = column.row_end;
    const int32_t item_offset = column.offset;
    const Roll::View roll = self.roll_.view();
    int64_t squares = 0;
    const auto take = [&](uint32_t at, uint32_t user,
                          uint32_t rater) __attribute__((always_inline)) {
      if (__builtin_expect(user == own, 0)) return;
      const int32_t residual = to_residual(scores[at] - tallies[rater].offset - item_offset);
      squares += residual * residual;
      ++tallies[rater].votes;
      *next++ = {rater, residual};
    };
    for (uint32_t first = 0; first < end; first += 64) {
      prefetch(row, first + kVotesAhead, std::min(end, first + kVotesAhead + 64));
      const uint32_t size = std::min(end - first, 64u);
      if (self.roll_.is_everyone()) {
#pragma GCC unroll 4
        for (uint32_t at = first; at < first + size; ++at) take(at, nodes[at], nodes[at]);
        continue;
      }
      uint64_t present = 0;
#pragma GCC unroll 8
      for (uint32_t k = 0; k < size; ++k)
        present = 2 * present + roll.has(nodes[first + size - 1 - k]);
      for (; present; present &= present - 1) {
        const uint32_t at = first + __builtin_ctzll(present);
        take(at, nodes[at], roll.number_of(nodes[at]));
      }
    }
    column.squares = squares;
    column.end_vote = next - self.votes_.data();
  }
};

bool Column::complete() {
  const auto count = static_cast<uint32_t>(std::min<int64_t>(moments.count, kMaxRaters));
  const Likeness norms = inverse_norms = {1 / std::sqrt(squares * kProductUnit + kItemTastePrior),
                                          1 / std::sqrt(count + 1.0f)};
  with_itself = {squares * kProductUnit * (norms.taste * norms.taste),
                 count * (norms.audience * norms.audience)};
  // The commons' sums have 32 bits, which hold the products of any two columns below this.
  return squares <= INT32_MAX || std::exchange(slot, kNoSlot) == kNoSlot;
}

uint32_t RaterIndex::end_of_votes(const Graph& graph, const Row& row, bool has_own) const {
  if (row.size <= kMaxRaters) return row.size;
  return kMaxRaters + (has_own && !graph.precedes(kUser, row.nodes[kMaxRaters - 1], user_));
}

void RaterIndex::read(const Row& row, size_t first_vote, Column& column) {
  room(votes_, first_vote + kMaxRaters + 1);
  column.first_vote = first_vote;
  dispatch<Read>(*this, row, column);
}

// The voters asked about and those on what the commons do not serve, and the exceptions: the user,
// the stale, and whoever stands at the cap on some item's raters.
void RaterIndex::call_roll(const Graph& graph, const Roll::Lists& asked) {
  called_ = asked;
  excepted_ = commons_->stale_users();
  excepted_.push_back(user_);
  for (const Column& anchor : anchors_) {
    const uint32_t* raters = graph.row(kItem, anchor.item).nodes;
    if (anchor.slot == kNoSlot) {
      prefetch(graph.row(kItem, anchor.item), 0, std::min(anchor.row_end, 64u));
      called_.push_back({raters, anchor.row_end});
    } else {
      const auto [first, end] = commons_->between_ends(graph, anchor.slot, anchor.row_end);
      excepted_.insert(excepted_.end(), raters + first, raters + end);
    }
  }
  std::sort(excepted_.begin(), excepted_.end());
  excepted_.erase(std::unique(excepted_.begin(), excepted_.end()), excepted_.end());
  exceptions_.clear();
  for (const uint32_t& user : excepted_) {
    if (user < graph.size(kUser)) called_.push_back({&user, 1});
  }
  roll_.call(called_, graph.size(kUser));
  for (uint32_t user : excepted_) {
    exceptions_.push_back({user, user < graph.size(kUser) ? roll_.number_of(user) : kNone, 0, 0});
  }
}

void RaterIndex::read_anchors(const Graph& graph) {
  Tally* tallies = room(tallies_, roll_.size());
  const int16_t* offsets = commons_->user_offsets();
  for (uint32_t rater = 0; rater < roll_.size(); ++rater)
    tallies[rater] = {0, offsets[roll_.user(rater)]};
  size_t vote_count = 0;
  for (Column& anchor : anchors_) {
    if (&anchor != &anchors_.back()) {
      const Row& next = graph.row(kItem, (&anchor)[1].item);
      prefetch(next, 0, std::min(next.size, kVotesAhead));
    }
    read(graph.row(kItem, anchor.item), vote_count, anchor);
    vote_count = anchor.end_vote;
  }
}

// Where the commons serve, the roll lacks some voters, so the squares come from there too.
// False if they turn out to be too large for that.
bool RaterIndex::complete_anchors() {
  const auto squares = [&](uint32_t place) -> int64_t& { return anchors_[order_[place]].squares; };
  for (uint32_t place = 0; place < served_; ++place) {
    const Moments& leads = commons_->moments(slots_[place]);
    const int64_t offset = offsets_[place];
    squares(place) = leads.squares - offset * (2 * leads.sum - offset * leads.count);
  }
  for (const auto [place, residual] : terms_) squares(place) -= residual * residual;
  for (const Exception& exception : exceptions_) {
    if (exception.rater == kNone) continue;
    for (const auto [place, residual] : entries(raters_[exception.rater]))
      squares(place) += residual * residual;
  }
  bool are_served = true;
  for (uint32_t place = 0; place < order_.size(); ++place) {
    are_served &= anchors_[order_[place]].complete();
    norms_[place] = anchors_[order_[place]].inverse_norms;
  }
  return are_served;
}

void RaterIndex::order_anchors() {
  const size_t count = anchors_.size();
  order_.resize(count);
  std::iota(order_.begin(), order_.end(), 0);
  std::sort(order_.begin(), order_.end(),
            [&](uint32_t a, uint32_t b) { return anchors_[a].slot < anchors_[b].slot; });
  places_.resize(count), slots_.resize(count), offsets_.resize(count), norms_.resize(count);
  served_ = 0;
  for (uint32_t place = 0; place < count; ++place) {
    const Column& anchor = anchors_[order_[place]];
    places_[order_[place]] = place;
    slots_[place] = anchor.slot;
    offsets_[place] = anchor.offset / 4;
    served_ += anchor.slot != kNoSlot;
  }
}

void RaterIndex::make_room() {
  Rater* raters = room(raters_, roll_.size());
  uint32_t total = 0;
  for (size_t rater = 0; rater < roll_.size(); ++rater) {
    raters[rater] = {0, total, 0, 0};
    total += tallies_[rater].votes;
  }
  room(entries_, total + kSpareEntries);
}

void RaterIndex::enter(uint32_t place) {
  const Column& anchor = anchors_[order_[place]];
  const int64_t factor = Rater::term(1, anchor.own_residual);
  Rater* __restrict raters = raters_.data();
  Entry* __restrict entries = entries_.data();
  for (const auto [index, residual] : votes(anchor)) {
    Rater& rater = raters[index];
    const uint32_t at = rater.first_entry + rater.entries++;
    rater.sums += residual * factor;
    const Entry entry{static_cast<uint16_t>(place), static_cast<int16_t>(residual)};
    std::memcpy(entries + at, &entry, sizeof entry);
  }
}

void RaterIndex::build(const Graph& graph, Commons& commons, uint32_t user, const Row& own,
                       Span<const uint32_t> ratings, const Roll::Lists& asked, bool pairwise) {
  commons_ = &commons, user_ = user, withdrawn_ = kNone;
  anchors_.clear();
  for (uint32_t rating : ratings) {
    Column& anchor = anchors_.emplace_back();
    anchor.slot = commons.slot(anchor.item = own.nodes[rating]);
    anchor.moments = graph.moments(kItem, anchor.item);
    anchor.moments.add(own.scores[rating], -1);
    anchor.offset = commons.item_offset(anchor.moments);
    anchor.own_residual = to_residual(own.scores[rating] - anchor.offset);
    anchor.row_end = end_of_votes(graph, graph.row(kItem, anchor.item), true);
  }
  do {
    call_roll(graph, asked);
    read_anchors(graph);
    order_anchors();
    make_room();
    for (uint32_t place = 0; place < served_; ++place) enter(place);
    for (size_t at = 0; at < roll_.size(); ++at) raters_[at].served = raters_[at].entries;
    find_exceptions();
  } while (!complete_anchors());
  rows_.resize(served_);
  for (uint32_t place = 0; place < served_; ++place)
    rows_[place] = commons.row(graph, slots_[place]);
  if (pairwise) {
    room(pairwise_, triangle(ratings.size)), room(covariances_, triangle(ratings.size));
    compare_served();
  }
  for (uint32_t place = served_; place < ratings.size; ++place) {
    // So far the entries hold only earlier anchors, which halves the work.
    if (pairwise) compare_with_earlier(place);
    enter(place);
  }
}

void RaterIndex::withdraw(uint32_t anchor) {
  if (anchor == withdrawn_) return;
  for (const auto& [changed, sign] :
       {std::pair{std::exchange(withdrawn_, anchor), 1}, {anchor, -1}}) {
    if (changed == kNone) continue;
    for (const auto [rater, residual] : votes(anchors_[changed])) {
      raters_[rater].sums += Rater::term(sign * residual, anchors_[changed].own_residual);
      raters_[rater].served ^= Rater::kWithdrawn;
    }
  }
}

Column RaterIndex::visit(const Graph& graph, uint32_t item, const History& history) {
  const Row& whole = graph.row(kItem, item);
  const bool is_whole = history.row.nodes == whole.nodes;
  Column column{};
  column.item = item;
  column.moments = history.moments;
  column.offset = commons_->item_offset(column.moments);
  column.row_end = end_of_votes(graph, history.row, history.moments.count < whole.size);
  column.slot = is_whole ? commons_->slot(item) : kNoSlot;
  if (column.slot != kNoSlot) {
    const auto [first, end] = commons_->between_ends(graph, column.slot, column.row_end);
    if (first < end) column.slot = kNoSlot;
  }
  read(history.row, anchors_.empty() ? 0 : anchors_.back().end_vote, column);
  column.complete();
  return column;
}

}  // namespace igmc

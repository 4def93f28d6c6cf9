#include "guide/rater_index.hpp"

#include <numeric>
#include <utility>

namespace igmc {
namespace {

constexpr size_t kSpareEntries = 16;  // that a block may read past the last
constexpr size_t kVotesAhead = 12;

}  // namespace

template <bool Counts>
Column RaterIndex::read(uint32_t item, const History& history, size_t first_vote) {
  Column column{};
  column.moments = history.moments;
  const int32_t item_offset = column.offset = commons_->item_offset(column.moments);
  const Row row = history.row;
  Vote* const first = room(votes_, first_vote + kMaxRaters + kVotesAhead) + first_vote;
  const int16_t* user_offsets = commons_->user_offsets();
  uint16_t* counts = counts_.data();
  uint32_t* voters = voters_.data() + voter_count_;
  const uint32_t own = user_;
  uint32_t count = 0, end = std::min(row.size, kMaxRaters);
  int64_t squares = 0;
  for (uint32_t at = 0; at < end; ++at) {
    const uint32_t user = row.nodes[at];
    if (user == own) {
      end = std::min(row.size, end + 1);
      continue;
    }
    const int32_t residual = to_residual(row.scores[at] - user_offsets[user] - item_offset);
    first[count++] = {user, residual};
    squares += residual * residual;
    if (Counts) *voters = user, voters += counts[user]++ == 0;
  }
  voter_count_ = voters - voters_.data();
  column.first_vote = first_vote;
  column.end_vote = first_vote + count;
  column.row_end = end;
  const Likeness norms = column.inverse_norms = {
      1 / std::sqrt(squares * kProductUnit + kItemTastePrior), 1 / std::sqrt(count + 1.0f)};
  column.with_itself = {squares * kProductUnit * (norms.taste * norms.taste),
                        count * (norms.audience * norms.audience)};
  // The commons' sums have 32 bits, which hold any products of two such columns.
  column.slot = squares <= INT32_MAX ? commons_->slot(item) : kNoSlot;
  return column;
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
    norms_[place] = anchor.inverse_norms;
    served_ += anchor.slot != kNoSlot;
  }
}

void RaterIndex::make_room() {
  uint32_t total = 0;
  for (uint32_t user : Span<const uint32_t>{voters_.data(), voter_count_}) {
    raters_[user].first_entry = total;
    total += std::exchange(counts_[user], 0);
  }
  room(entries_, total + kSpareEntries);
}

void RaterIndex::enter(uint32_t place) {
  const Column& anchor = anchors_[order_[place]];
  const int64_t factor = Rater::term(1, anchor.own_residual);
  const uint16_t is_served = place < served_;
  Rater* __restrict raters = raters_.data();
  Entry* __restrict entries = entries_.data();
  for (const Vote& vote : votes(anchor)) {
    __builtin_prefetch(&raters[(&vote)[kVotesAhead].user]);
    Rater& rater = raters[vote.user];
    const uint16_t earlier = rater.entries;
    entries[rater.first_entry + earlier] = {static_cast<uint16_t>(place),
                                            static_cast<int16_t>(vote.residual)};
    rater.entries = earlier + 1;
    rater.served += is_served;
    rater.sums += vote.residual * factor;
  }
}

void RaterIndex::build(const Graph& graph, Commons& commons, uint32_t user, const Row& own,
                       Span<const uint32_t> ratings, bool pairwise) {
  for (uint32_t voter : Span<const uint32_t>{voters_.data(), voter_count_}) raters_[voter] = {};
  const size_t users = graph.size(kUser);
  room(raters_, users), room(counts_, users), room(voters_, users + 1);
  commons_ = &commons, user_ = user, withdrawn_ = kNone, voter_count_ = 0;
  anchors_.clear();
  size_t vote_count = 0;
  for (uint32_t rating : ratings) {
    const uint32_t item = own.nodes[rating];
    const History history = History::whole(graph, kItem, {user, item});
    Column& anchor = anchors_.emplace_back(read<true>(item, history, vote_count));
    anchor.own_residual = to_residual(own.scores[rating] - anchor.offset);
    vote_count = anchor.end_vote;
  }
  order_anchors();
  make_room();

  rows_.resize(served_);
  for (uint32_t place = 0; place < served_; ++place) {
    enter(place);
    rows_[place] = commons.row(graph, slots_[place]);
  }
  find_exceptions(graph);
  if (pairwise) {
    room(pairwise_, triangle(ratings.size));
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
    for (const auto [user, residual] : votes(anchors_[changed])) {
      raters_[user].sums += Rater::term(sign * residual, anchors_[changed].own_residual);
      raters_[user].served ^= Rater::kWithdrawn;
    }
  }
}

Column RaterIndex::visit(const Graph& graph, uint32_t item, const History& history) {
  Column column = read<false>(item, history, anchors_.empty() ? 0 : anchors_.back().end_vote);
  if (column.slot == kNoSlot) return column;
  const auto [first, end] = commons_->between_ends(graph, column.slot, column.row_end);
  if (history.row.nodes != graph.row(kItem, item).nodes || first < end) column.slot = kNoSlot;
  return column;
}

}  // namespace igmc

#include "guide/rater_index.hpp"

namespace igmc {
namespace {

constexpr size_t kBlock = 8, kVotesAhead = 4;
constexpr float kProductUnit = 1.0f / (kResidualUnit * kResidualUnit);

// One addition keeps two sums: the products in the low bits, and their number above them.
constexpr int kCountShift = 44;
constexpr int64_t kOneMore = int64_t{1} << kCountShift;

int32_t shared_offset(const Moments& of) {
  return static_cast<int32_t>(kOffsetShare * kScoreUnit * offset(of));
}

Likeness to_likeness(int64_t sums, Likeness a, Likeness b) {
  const int64_t count = (sums + kOneMore / 2) >> kCountShift;
  return {(sums - count * kOneMore) * kProductUnit * (a.taste * b.taste),
          count * (a.audience * b.audience)};
}

}  // namespace

Column RaterIndex::read(const Graph& graph, const History& item, size_t first_vote) {
  Column column{};
  column.moments = item.moments;
  column.offset = shared_offset(column.moments);
  const Row row = item.row;
  Vote* const first = room(votes_, first_vote + kMaxRaters) + first_vote;
  uint32_t count = 0;
  int64_t squares = 0;
  for (uint32_t at = 0; at < row.size && count < kMaxRaters; ++at) {
    const uint32_t user = row.nodes[at];
    if (user == user_) continue;
    if (index_of_[user] == 0) {
      const Moments& moments = graph.moments(kUser, user);
      Rater& rater = raters_.emplace_back();
      rater.user = user;
      rater.offset = shared_offset(moments);
      rater.inverse_norms = user_inverse_norms(moments, std::max<int64_t>(moments.count - 1, 0));
      index_of_[user] = static_cast<uint32_t>(raters_.size());
    }
    const uint32_t rater = index_of_[user] - 1;
    const int32_t residual = to_residual(row.scores[at] - raters_[rater].offset - column.offset);
    first[count++] = {rater, residual};
    squares += residual * residual;
  }
  column.first_vote = first_vote;
  column.end_vote = first_vote + count;
  column.inverse_norms = {1 / std::sqrt(squares * kProductUnit + kItemTastePrior),
                          1 / std::sqrt(count + 1.0f)};
  column.with_itself =
      to_likeness(squares + count * kOneMore, column.inverse_norms, column.inverse_norms);
  return column;
}

void RaterIndex::build(const Graph& graph, uint32_t user, const Row& own,
                       Span<const uint32_t> places, bool pairwise) {
  for (const Rater& rater : raters_) index_of_[rater.user] = 0;
  room(index_of_, graph.size(kUser));
  raters_.clear();
  anchors_.clear();
  user_ = user;

  size_t vote_count = 0;
  for (uint32_t place : places) {
    const History item = History::whole(graph, kItem, {user, own.nodes[place]});
    Column& anchor = anchors_.emplace_back(read(graph, item, vote_count));
    anchor.own_residual = to_residual(own.scores[place] - anchor.offset);
    vote_count = anchor.end_vote;
    for (const Vote& vote : votes(anchor)) ++raters_[vote.rater].end;
  }
  uint32_t total = 0;
  for (Rater& rater : raters_) {
    rater.begin = total;
    total += (rater.end + kBlock - 1) / kBlock * kBlock;
    rater.end = rater.begin;
  }

  Entry* const entries = room(entries_, total);
  for (size_t at = 0; at < total; at += kBlock) {
    for (size_t k = 0; k < kBlock; ++k)
      entries[at + k] = {static_cast<uint16_t>(places.size + k), 0};
  }
  if (pairwise) room(pairwise_, places.size * (places.size + 1) / 2);
  for (size_t index = 0; index < places.size; ++index) {
    const Column anchor = anchors_[index];
    if (pairwise) {  // so far the entries hold only earlier anchors, which halves the work
      Likeness* row = &pairwise_[index * (index + 1) / 2];
      compare_with_first(index, anchor, row);
      row[index] = anchor.with_itself;
    }
    for (const Vote& vote : votes(anchor)) {
      Rater& rater = raters_[vote.rater];
      entries[rater.end++] = {static_cast<uint16_t>(index), static_cast<int16_t>(vote.residual)};
      rater.residual_sum += vote.residual;
      rater.agreement += vote.residual * anchor.own_residual;
    }
  }
}

Column RaterIndex::visit(const Graph& graph, const History& item) {
  return read(graph, item, anchors_.empty() ? 0 : anchors_.back().end_vote);
}

void RaterIndex::compare(const Column& item, Likeness* out) {
  compare_with_first(anchors_.size(), item, out);
}

void RaterIndex::compare_with_first(size_t count, const Column& item, Likeness* out) {
  int64_t* __restrict sums = room(sums_, anchors_.size() + kBlock);
  std::fill_n(sums, count, 0);
  std::fill_n(sums + anchors_.size(), kBlock, 0);
  const auto item_votes = votes(item);
  for (size_t at = 0; at < item_votes.size; ++at) {
    if (at + kVotesAhead < item_votes.size) {
      __builtin_prefetch(entries(raters_[item_votes[at + kVotesAhead].rater]).data);
    }
    const int64_t residual = item_votes[at].residual;
    const auto others = entries(raters_[item_votes[at].rater]);
    // Whole blocks spare branches. The entries past the end are idle, and add to a spare sum.
    for (const Entry* block = others.begin(); block < others.end(); block += kBlock) {
#pragma GCC unroll 8
      for (size_t k = 0; k < kBlock; ++k)
        sums[block[k].anchor] += residual * block[k].residual + kOneMore;
    }
  }
  for (size_t index = 0; index < count; ++index) {
    out[index] = to_likeness(sums[index], item.inverse_norms, anchors_[index].inverse_norms);
  }
}

}  // namespace igmc

#include "lists/signals.hpp"

#include <algorithm>
#include <cmath>

#include "guide/statistics.hpp"
#include "lists/largest.hpp"
#include "parallel.hpp"

namespace igmc {
namespace {

constexpr float kUnits[kPlanes] = {1, 4.0f / (kFullWeight * kFullWeight)};  // to about one rater
constexpr int32_t kUnrated = INT32_MIN;
constexpr float kCosinePrior = 2;
constexpr double kRestScale = 1.0 / 16;  // the rest of the items, as one, get a firmer ridge
constexpr uint32_t kTrendRaters = 256;
constexpr float kTrendRates[] = {300, 30, 4};  // per spread of time

uint32_t in_plane(const PairSums& sums, int plane) { return plane ? sums.liking : sums.raters; }
int64_t with_itself(const ItemSums& sums, int plane) { return plane ? sums.liking : sums.raters; }
int64_t with_all(const ItemSums& sums, int plane) {
  return plane ? sums.liking_with_all : sums.raters_with_all;
}
float inverse_norm(const ItemSums& sums, int plane) {
  return 1 / std::sqrt(with_itself(sums, plane) * kUnits[plane] + kCosinePrior);
}

}  // namespace

float mean_cosine(const PairSums& both, const ItemSums& first, const ItemSums& second) {
  float sum = 0;
  for (int plane : {kRated, kLiked}) {
    sum += in_plane(both, plane) * kUnits[plane] * inverse_norm(first, plane) *
           inverse_norm(second, plane);
  }
  return sum / 2;
}

void most_promising(const Graph& graph, const std::vector<float>& promise, size_t count,
                    std::vector<uint32_t>& out) {
  largest(promise, count, [&](uint32_t a, uint32_t b) { return graph.precedes(kItem, a, b); }, out);
}

void Examiner::open(const Graph& graph, Together& together, const Reading& reading,
                    const Query& query, size_t threads) {
  graph_ = &graph, reading_ = &reading, owner_ = query.owner;
  for (uint32_t item : own_items_) own_scores_[item] = kUnrated;
  own_scores_.resize(std::max(own_scores_.size(), graph.size(kItem)), kUnrated);
  const Row own = owner_ == kNobody ? Row{} : graph.row(kUser, owner_);
  own_items_.assign(own.nodes, own.nodes + own.size);
  for (uint32_t at = 0; at < own.size; ++at) own_scores_[own.nodes[at]] = own.scores[at];
  reader_.open(together, graph, owner_);
  profile_.read(query, reading, graph, together, reader_.items());
  weigh_entries();
  poll_.take(graph, together, reading, owner_, profile_);
  poll_.promise(reader_.items(), promise_);
  for (uint32_t item : query.items) promise_[item] = -1;

  most_promising(graph, promise_, kShortlist, columns_);
  shortlist_.resize(columns_.size());
  basis_ = shortlist_.size() + std::min(kBasisHistory, profile_.entries.size());
  for (const Entry& entry : profile_.entries) columns_.push_back(entry.item);
  gather({columns_.data(), columns_.size()}, basis_, shortlist_.data(), shortlist_.size());
  solutions_.resize(kPlanes * kRidges * (basis_ + 1) * kSides);
  parallel_for(kPlanes, threads, [&](size_t plane, size_t) { fit_regressions(plane); });
}

void Examiner::examine(Span<const uint32_t> items, std::vector<Signals>& out) {
  out.resize(items.size);
  std::vector<uint32_t> others, places;
  std::vector<Signals> found;
  const auto flush = [&] {
    const size_t count = others.size();
    found.resize(count);
    others.insert(others.end(), columns_.begin(), columns_.end());
    gather({others.data(), others.size()}, count, found.data(), count);
    apply_regressions(found.data(), count);
    for (size_t at = 0; at < count; ++at) out[places[at]] = found[at];
    others.clear(), places.clear();
  };
  for (size_t at = 0; at < items.size; ++at) {
    const auto end = columns_.begin() + shortlist_.size();
    if (const auto listed = std::find(columns_.begin(), end, items[at]); listed != end) {
      out[at] = shortlist_[listed - columns_.begin()];
      continue;
    }
    others.push_back(items[at]), places.push_back(at);
    if (others.size() == 4 * kShortlist) flush();
  }
  if (!others.empty()) flush();
}

Moments Examiner::moments_of(uint32_t item) const {
  Moments moments = graph_->moments(kItem, item);
  if (own_scores_[item] != kUnrated) moments.add(own_scores_[item], -1);
  return moments;
}

void Examiner::weigh_entries() {
  weights_.clear();
  for (const Entry& entry : profile_.entries) {
    EntryWeights& weights = weights_.emplace_back();
    const float score = entry.score * (1.0f / kScoreUnit);
    weights.surprise = score - 0.7f * profile_.offset - 0.8f * offset(moments_of(entry.item));
    for (int plane : {kRated, kLiked}) {
      weights.inverse_norm[plane] = inverse_norm(reader_.items()[entry.item], plane);
      const float weight = entry.interest * (plane == kLiked ? entry.liking : 1);
      float* side = weights.side[plane];
      side[kWhole] = weight;
      side[kSurprise] = plane == kLiked ? weights.surprise : score - 0.7f * profile_.offset;
      for (size_t k = 0; k < kRecencies; ++k) side[kRecent + k] = weight * entry.recency[k];
    }
  }
}

// `items` end with the history's. The first `count` get their signals, but for the regressions.
void Examiner::gather(Span<const uint32_t> items, size_t rows, Signals* out, size_t count) {
  sums_ = reader_.among(items, rows);
  for (size_t at = 0; at < count; ++at) {
    Signals& signals = out[at] = {};
    signals.item = items[at];
    signals.sums = reader_.items()[signals.item];
    signals.moments = moments_of(signals.item);
    signals.votes = poll_.of(signals.item);
    signals.by_peers = poll_.regressed(signals.item);
    compare_with_history(sums_ + (at + 1) * items.size - weights_.size(), signals);
    if (profile_.is_timed) find_trend(signals);
  }
}

void Examiner::compare_with_history(const PairSums* sums, Signals& out) const {
  const float norms[kPlanes] = {inverse_norm(out.sums, kRated), inverse_norm(out.sums, kLiked)};
  float strengths[kReasons] = {};
  std::fill_n(out.reasons, kReasons, kNobody);
  for (size_t at = 0; at < weights_.size(); ++at) {
    if (sums[at].raters == 0) continue;
    const EntryWeights& weights = weights_[at];
    const Entry& entry = profile_.entries[at];
    float cosines[kPlanes];
    for (int plane : {kRated, kLiked}) {
      const float weight = weights.side[plane][kWhole], norm = weights.inverse_norm[plane];
      const float shared = in_plane(sums[at], plane) * kUnits[plane] * norm;
      const float cosine = cosines[plane] = shared * norms[plane];
      out.cosine[plane] += weight * cosine;
      out.best_cosine[plane] = std::max(out.best_cosine[plane], weight * cosine);
      out.share_given[plane] += weight * shared * norm;
    }
    const float square = cosines[kRated] * cosines[kRated], alike = square * square;
    out.walk += weights.side[kLiked][kWhole] * cosines[kLiked] * cosines[kLiked];
    out.alike_weight += alike;
    out.alike_surprise += alike * weights.surprise;
    out.disliked += square * (1 - entry.interest);
    out.welcome += square * entry.interest;

    if (profile_.is_timed) {
      const float norm = weights.inverse_norm[kRated], per_rater = norm * norm / kNearTurns;
      // The sums take the candidate first, and these say where it stands to the entry.
      const float after = sums[at].before * per_rater, before = sums[at].after * per_rater;
      for (size_t k = 0; k < kRecencies; ++k) {
        const float weight = weights.side[kRated][kRecent + k];
        out.recent_cosine[k] += weight * square;
        out.after[k] += weight * after;
        out.before[k] += weight * before;
      }
    }
    float strength = weights.side[kLiked][kWhole] * cosines[kLiked] * (1 + entry.recency[1]);
    if (strength <= strengths[kReasons - 1]) continue;
    uint32_t reason = entry.item;
    for (size_t k = 0; k < kReasons; ++k) {
      if (strength > strengths[k])
        std::swap(strength, strengths[k]), std::swap(reason, out.reasons[k]);
    }
  }
}

void Examiner::find_trend(Signals& out) const {
  const Row& row = graph_->row(kItem, out.item);
  const double* times = graph_->details(kItem, out.item).times;
  const double rate = 1 / reading_->time_spread;
  uint32_t seen = 0;
  for (uint32_t at = 0; times && at < row.size && seen < kTrendRaters; ++at) {
    if (row.nodes[at] == owner_) continue;
    ++seen;
    const float gap = (profile_.last_time - times[at]) * rate;
    if (!(gap >= 0)) continue;
    ++out.earlier;
    for (size_t k = 0; k < std::size(kTrendRates); ++k) {
      const float scaled = gap * kTrendRates[k];
      out.trend[k] += 1 / (1 + scaled * scaled);
    }
  }
  const float to_all = out.moments.count / std::max(1.0f, 1.0f * seen);
  out.earlier *= to_all;
  for (float& trend : out.trend) trend *= to_all;
}

// The basis is the shortlist and the most telling entries. All other items join it as one, their
// sum: without that, a user's activity would pass for a taste for whatever is popular.
// In the ridge's rows that sum comes first and the basis follows backwards, the shortlist last.
void Examiner::fit_regressions(int plane) {
  const size_t width = columns_.size(), listed = shortlist_.size(), size = basis_ + 1;
  float* solution = &solutions_[plane * kRidges * size * kSides];
  std::vector<double> with_rest(basis_);
  Ridge& solver = solvers_[plane];
  const float unit = kUnits[plane];
  int64_t rest_with_rest = with_all(reader_.total(), plane), diagonal = 0;
  // Backwards, as the ridge takes them.
  float* shared = room(shared_[plane], basis_ * basis_);
  for (size_t at = 0; at < basis_; ++at) {
    int64_t with_basis = 0;
    const PairSums* sums = sums_ + at * width;
    const auto member = plane == kLiked ? &PairSums::liking : &PairSums::raters;
    for (size_t to = 0; to < basis_; ++to) with_basis += sums[to].*member;
    for (size_t to = 0; to <= at; ++to) shared[at * basis_ + at - to] = sums[to].*member * unit;
    const int64_t all = with_all(reader_.items()[columns_[at]], plane);
    with_rest[at] = (all - with_basis) * (unit * kRestScale);
    rest_with_rest += with_basis - 2 * all;
    diagonal += in_plane(sums_[at * width + at], plane);
  }
  for (size_t strength = 0; strength < kRidges; ++strength) {
    const float ridge = kRidgeShares[strength] * unit * diagonal / size + 1;
    solver.reset(size, kSides);
    float* rest = solver.row(0);
    rest[0] = rest_with_rest * (unit * kRestScale * kRestScale) + ridge;
    for (size_t at = 0; at < basis_; ++at) {
      float* row = solver.row(basis_ - at);
      rest[basis_ - at] = with_rest[at];
      std::copy_n(shared + at * basis_, at + 1, row + basis_ - at);
      row[basis_ - at] += ridge;
    }
    for (size_t entry = 0; entry < weights_.size(); ++entry) {
      const bool is_in = listed + entry < basis_;
      // The history stands for the whole of which it was cut.
      const float share =
          is_in ? 1
                : kRestScale * (profile_.count - kBasisHistory) / (weights_.size() - kBasisHistory);
      float* sides = solver.row(is_in ? basis_ - listed - entry : 0) + size;
      for (size_t side = 0; side < kSides; ++side) {
        sides[side] += share * weights_[entry].side[plane][side];
      }
    }
    solver.solve(size - listed);
    for (size_t at = 0; at <= basis_; ++at) {
      for (size_t side = 0; side < kSides; ++side) *solution++ = solver.solution(basis_ - at, side);
    }
    for (size_t at = 0; at < listed; ++at) {
      const float factor = -1 / solver.diagonal(basis_ - at);
      for (size_t side = 0; side < kSides; ++side) {
        shortlist_[at].regressed[plane][strength][side] =
            factor * solver.solution(basis_ - at, side);
      }
    }
  }
}

// For items outside the basis, whose sums with it are in hand.
void Examiner::apply_regressions(Signals* out, size_t count) const {
  for (size_t at = 0; at < count; ++at) {
    const PairSums* sums = sums_ + at * (count + columns_.size()) + count;
    const float* solution = solutions_.data();
    for (int plane : {kRated, kLiked}) {
      for (auto& regressed : out[at].regressed[plane]) {
        int64_t rest = with_all(out[at].sums, plane) - with_itself(out[at].sums, plane);
        for (size_t to = 0; to <= basis_; ++to) {
          const uint32_t sum = to < basis_ ? in_plane(sums[to], plane) : 0;
          rest -= sum;
          const float shared = (to < basis_ ? sum : rest * kRestScale) * kUnits[plane];
          for (float& side : regressed) side += shared * *solution++;
        }
      }
    }
  }
}

}  // namespace igmc

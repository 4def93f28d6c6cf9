#include "lists/query.hpp"

#include <algorithm>
#include <cmath>

namespace igmc {
namespace {

constexpr float kSurelyKept = 24;  // of the latest entries
constexpr float kOffsetPrior = 3;

}  // namespace

void Profile::read(const Query& query, const Reading& reading, const Graph& graph,
                   const Together& together, Span<const ItemSums> sums) {
  entries.clear();
  first_time = INFINITY, last_time = -INFINITY;
  for (size_t at = 0; at < query.items.size; ++at) {
    if (sums[query.items[at]].raters == 0) continue;
    const int16_t score = query.scores[at];
    const double time = together.is_timed() ? query.times[at] : NAN;
    if (!std::isnan(time)) {
      first_time = std::min(first_time, time), last_time = std::max(last_time, time);
    }
    entries.push_back({query.items[at],
                       score,
                       std::isnan(time) ? INFINITY : time,
                       together.liking()(score),
                       reading.interest(score),
                       0,
                       {}});
  }
  count = entries.size();
  is_timed = first_time <= last_time;
  std::sort(entries.begin(), entries.end(), [&](const Entry& a, const Entry& b) {
    return a.time != b.time ? a.time > b.time : graph.precedes(kItem, a.item, b.item);
  });

  offset = mean_liking = 0;
  for (const Entry& entry : entries) offset += entry.score, mean_liking += entry.liking;
  offset /= kScoreUnit * (count + kOffsetPrior);
  mean_liking /= std::max<size_t>(count, 1);
  for (size_t begin = 0, end = 0; is_timed && begin < count; begin = end) {
    while (end < count && entries[end].time == entries[begin].time) ++end;
    for (size_t k = 0; k < kRecencies; ++k) {
      const float rate = 1 / kHalfLives[k];  // the mean of a geometric series
      const float recency = (std::exp2(-rate * begin) - std::exp2(-rate * end)) /
                            ((1 - std::exp2(-rate)) * (end - begin));
      for (size_t at = begin; at < end; ++at)
        entries[at].recency[k] = recency > 1e-6f ? recency : 0;
    }
    for (size_t at = begin; at < end; ++at) entries[at].age = (begin + end - 1) / 2.0f;
  }

  const auto worth = [&](const Entry& entry) {
    const float weight = entry.liking + entry.interest / 4 + 0.01f;
    const float told = weight * std::sqrt(std::sqrt(static_cast<float>(sums[entry.item].raters)));
    return is_timed && entry.age < kSurelyKept ? 1000 - entry.age : told;
  };
  std::stable_sort(entries.begin(), entries.end(),
                   [&](const Entry& a, const Entry& b) { return worth(a) > worth(b); });
  entries.resize(std::min(count, kMaxHistory));
}

}  // namespace igmc

#include "lists/votes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "guide/statistics.hpp"
#include "lists/largest.hpp"
#include "simd.hpp"

namespace igmc {
namespace {

constexpr uint32_t kPolledRaters = 1024;  // of one item; the first in key order
constexpr size_t kMaxPeers = 1024;
// Peers are taken until they have this many ratings, so sparse data gets more of them.
constexpr size_t kPeerRatings = 40'000, kRecentPeerRatings = 24'000;
constexpr size_t kRecentItems = 16;
constexpr float kActivityPrior = 5;

}  // namespace

// Leaves the chosen peers in peers_, the nearest first, with a cosine as their overlap.
template <class Weigh>
void Poll::find_peers(const Graph& graph, uint32_t owner, Span<const Entry> entries, size_t budget,
                      Weigh weigh) {
  Tally* __restrict tallies = room(tallies_, graph.size(kUser));
  size_t found = 0;
  for (const Entry entry : entries) {
    const Row row = graph.row(kItem, entry.item);
    const double* times = graph.details(kItem, entry.item).times;
    if (entry.interest == 0) continue;
    Peer* __restrict peers = room(found_, found + kPolledRaters);
    for (uint32_t at = 0, end = std::min(row.size, kPolledRaters); at < end; ++at) {
      const uint32_t user = row.nodes[at];
      if (user == owner) {
        end = std::min(row.size, end + 1);
        continue;
      }
      Tally& tally = tallies[user];
      if (tally.shared++ == 0) peers[found++] = {0, user, entry.item};
      tally.overlap += weigh(entry, row.scores[at], times ? times[at] : NAN);
    }
  }
  overlaps_.resize(found);
  for (size_t at = 0; at < found; ++at) {
    const auto [overlap, shared] = std::exchange(tallies[found_[at].user], {});
    const uint32_t activity = graph.row(kUser, found_[at].user).size;
    overlaps_[at] = (activity > shared) * overlap / std::sqrt(activity + kActivityPrior);
  }
  const auto precedes = [&](uint32_t a, uint32_t b) {
    return graph.precedes(kUser, found_[a].user, found_[b].user);
  };
  peers_.clear();
  size_t spent = 0;
  for (size_t wanted : {kMaxPeers / 4, kMaxPeers}) {
    largest(overlaps_, wanted, precedes, ranked_);
    while (spent < budget && peers_.size() < ranked_.size()) {
      const uint32_t at = ranked_[peers_.size()];
      peers_.push_back({overlaps_[at], found_[at].user, found_[at].anchor});
      spent += std::min(graph.row(kUser, found_[at].user).size, kMaxCounted);
    }
    if (spent >= budget || ranked_.size() < wanted) break;
  }
}

void Poll::take(const Graph& graph, const Together& together, const Reading& reading,
                uint32_t owner, const Profile& profile) {
  votes_.assign(graph.size(kItem), {});
  const ByScore& liking = together.liking();
  const auto& entries = profile.entries;
  find_peers(graph, owner, {entries.data(), entries.size()}, kPeerRatings,
             [&](const Entry& entry, int16_t score, double) {
               return (entry.liking + entry.interest / 4) * (liking(score) + 0.25f);
             });
  best_likeness_ = peers_.empty() ? 0 : peers_[0].overlap / std::sqrt(entries.size() + 0.0f);
  ask_peers(graph, liking);
  regressed_.assign(graph.size(kItem), 0);
  for (const Entry& entry : entries) regressed_[entry.item] = entry.interest * entry.liking;
  ridge_.fit(regressed_);
  if (!profile.is_timed) return;

  const double rate = 10 / reading.time_spread;
  find_peers(graph, owner, {entries.data(), std::min(entries.size(), kRecentItems)},
             kRecentPeerRatings, [&](const Entry& entry, int16_t, double time) {
               const float gap = std::abs(time - profile.last_time) * rate;
               const float closeness = 0.3f + (std::isnan(gap) ? 0 : 1 / (1 + gap));
               return entry.interest * (entry.recency[0] + entry.recency[1]) * closeness;
             });
  ask_recent_peers(graph, reading, profile.last_time);
}

void Poll::ask_peers(const Graph& graph, const ByScore& liking) {
  total_weight_ = 0;
  ridge_.clear();
  for (size_t rank = 0; rank < peers_.size(); ++rank) {
    const Peer& peer = peers_[rank];
    const float likeness = peer.overlap / peers_[0].overlap, weight = likeness * likeness;
    const float close = weight * weight / (rank + 6), own = offset(graph.moments(kUser, peer.user));
    total_weight_ += weight;
    const Row row = graph.row(kUser, peer.user);
    const float modesty = 1 / std::sqrt(std::sqrt(row.size + kActivityPrior));
    const uint32_t size = std::min(row.size, kMaxCounted);
    float* __restrict weights = ridge_.add_peer({row.nodes, size});
    using Four = Floats<4>;
    const Four::Vector fixed{weight, 0, -weight * own, 0}, per_liking{0, weight, 0, close},
        per_score{0, 0, weight / kScoreUnit, 0};
    Votes* votes = votes_.data();
    for (uint32_t at = 0; at < size; ++at) {
      const float liked = liking(row.scores[at]);
      Four::at(&votes[row.nodes[at]].rated) +=
          fixed + per_liking * liked + per_score * static_cast<float>(row.scores[at]);
      weights[at] = modesty * liked;
    }
  }
}

void Poll::ask_recent_peers(const Graph& graph, const Reading& reading, double last_time) {
  const double rate = 50 / reading.time_spread;
  for (const Peer& peer : peers_) {
    const Row& row = graph.row(kUser, peer.user);
    const Details& details = graph.details(kUser, peer.user);
    if (!details.turns) continue;
    const float likeness = peer.overlap / peers_[0].overlap, weight = likeness * likeness;
    const uint16_t anchor = details.turns[graph.find(kUser, peer.user, peer.anchor)];
    for (uint32_t at = 0; at < std::min(row.size, kMaxCounted); ++at) {
      Votes& votes = votes_[row.nodes[at]];
      const int distance = static_cast<int16_t>(details.turns[at] - anchor);
      const float near = weight * 10 / (10 + std::abs(distance));
      const float gap = std::abs(details.times[at] - last_time) * rate;
      votes.near += near;
      votes.next += distance > 0 ? near : 0;
      votes.current += std::isnan(gap) ? 0 : weight / (1 + gap);
    }
  }
}

void Poll::promise(Span<const ItemSums> sums, std::vector<float>& out) const {
  constexpr float kTiny = 1e-9f, kPopularityShare = 0.03f;
  float liked = kTiny, regressed = kTiny, recent = kTiny, popularity = kTiny;
  const auto popularity_of = [&](size_t item) {
    return sums[item].liking + 1.0f * sums[item].raters;
  };
  for (size_t item = 0; item < sums.size; ++item) {
    liked = std::max(liked, votes_[item].liked);
    regressed = std::max(regressed, regressed_[item]);
    recent = std::max(recent, votes_[item].near + votes_[item].next);
    popularity = std::max(popularity, popularity_of(item));
  }
  out.resize(sums.size);
  for (size_t item = 0; item < sums.size; ++item) {
    const Votes& votes = votes_[item];
    out[item] = votes.liked * (0.5f / liked) + std::max(0.0f, regressed_[item]) * (1 / regressed) +
                (votes.near + votes.next) * (1 / recent) +
                popularity_of(item) * (kPopularityShare / popularity);
  }
}

}  // namespace igmc

// What the users most like the history's owner rated. These votes choose the candidates.
#pragma once

#include "lists/peer_ridge.hpp"
#include "lists/query.hpp"

namespace igmc {

// The first four are added to as one vector.
struct alignas(32) Votes {
  float rated = 0, liked = 0;  // by the peers
  float surprise = 0;          // their scores less their offsets
  float close = 0;             // liked, by the very nearest peers
  float near = 0, next = 0;    // by peers of the latest items: around those, and just after them
  float current = 0;           // by those peers, at about the history's last time
};

class Poll {
 public:
  void take(const Graph& graph, const Together& together, const Reading& reading, uint32_t owner,
            const Profile& profile);

  const Votes& of(uint32_t item) const { return votes_[item]; }
  float regressed(uint32_t item) const { return regressed_[item]; }
  float total_weight() const { return total_weight_; }
  float best_likeness() const { return best_likeness_; }

  // One number for each item, by which candidates are chosen. It is 0 only for an unrated item.
  void promise(Span<const ItemSums> sums, std::vector<float>& out) const;

 private:
  struct Peer {
    float overlap;
    uint32_t user;
    uint32_t anchor;  // the first of the history's items that it shares
  };
  struct Tally {
    float overlap;
    uint32_t shared;
  };

  template <class Weigh>
  void find_peers(const Graph& graph, uint32_t owner, Span<const Entry> entries, size_t budget,
                  Weigh weigh);
  void ask_peers(const Graph& graph, const ByScore& liking);
  void ask_recent_peers(const Graph& graph, const Reading& reading, double last_time);

  std::vector<Votes> votes_;
  PeerRidge ridge_;
  std::vector<float> regressed_;
  std::vector<Tally> tallies_;  // by user, and zero between polls
  std::vector<Peer> found_, peers_;
  std::vector<float> overlaps_;
  std::vector<uint32_t> ranked_;
  float total_weight_, best_likeness_;
};

}  // namespace igmc

#include "lists/peer_ridge.hpp"

#include <algorithm>
#include <numeric>

namespace igmc {
namespace {

constexpr float kRidgeShare = 3;  // of the mean of the diagonal
constexpr int kSteps = 4;         // of conjugate gradients; a ridge this firm needs few

float dot(const std::vector<float>& a, const std::vector<float>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0f);
}

}  // namespace

void PeerRidge::to_peers(const std::vector<float>& by_item, std::vector<float>& by_peer) const {
  by_peer.clear();
  size_t at = 0;
  for (size_t end : ends_) {
    float sums[4] = {};  // so that the additions do not wait for each other
    for (; at + 4 <= end; at += 4) {
      for (size_t k = 0; k < 4; ++k)
        sums[k] += cells_[at + k].weight * by_item[cells_[at + k].item];
    }
    for (; at < end; ++at) sums[0] += cells_[at].weight * by_item[cells_[at].item];
    by_peer.push_back(sums[0] + sums[1] + sums[2] + sums[3]);
  }
}

void PeerRidge::to_items(const std::vector<float>& by_peer, std::vector<float>& by_item) const {
  std::fill(by_item.begin(), by_item.end(), 0.0f);
  for (size_t peer = 0, at = 0; peer < ends_.size(); ++peer) {
    const float share = by_peer[peer];
    for (; at < ends_[peer]; ++at) by_item[cells_[at].item] += share * cells_[at].weight;
  }
}

void PeerRidge::fit(std::vector<float>& by_item) {
  float squares = 0;
  for (const Cell& cell : cells_) squares += cell.weight * cell.weight;
  const float ridge = kRidgeShare * squares / std::max<size_t>(ends_.size(), 1) + 1e-3f;
  to_peers(by_item, residual_);
  direction_ = residual_;
  shares_.assign(ends_.size(), 0);
  float left = dot(residual_, residual_);
  for (int step = 0; step < kSteps && left > 1e-12f; ++step) {
    to_items(direction_, by_item);
    to_peers(by_item, image_);
    for (size_t peer = 0; peer < image_.size(); ++peer) image_[peer] += ridge * direction_[peer];
    const float length = left / dot(direction_, image_), before = left;
    for (size_t peer = 0; peer < image_.size(); ++peer) {
      shares_[peer] += length * direction_[peer];
      residual_[peer] -= length * image_[peer];
    }
    left = dot(residual_, residual_);
    for (size_t peer = 0; peer < image_.size(); ++peer) {
      direction_[peer] = residual_[peer] + left / before * direction_[peer];
    }
  }
  to_items(shares_, by_item);
}

}  // namespace igmc

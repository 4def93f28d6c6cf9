#include "lists/peer_ridge.hpp"

#include <algorithm>
#include <numeric>

#include "simd.hpp"

namespace igmc {
namespace {

using Four = Floats<4>;

constexpr float kRidgeShare = 3;  // of the mean of the diagonal
constexpr int kSteps = 4;         // of conjugate gradients; a ridge this firm needs few

float dot(const std::vector<float>& a, const std::vector<float>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0f);
}

}  // namespace

float* PeerRidge::add_peer(Span<const uint32_t> items) {
  peers_.push_back(items);
  used_ += items.size;
  return room(weights_, used_) + used_ - items.size;
}

void PeerRidge::to_peers(const std::vector<float>& by_item, std::vector<float>& by_peer) const {
  by_peer.clear();
  const float* weights = weights_.data();
  for (const auto [items, size] : peers_) {
    Four::Vector sums[2] = {};
    size_t at = 0;
    for (; at + 8 <= size; at += 8) {
      for (size_t k = 0; k < 2; ++k) {
        const uint32_t* four = items + at + 4 * k;
        sums[k] +=
            Four::at(weights + at + 4 * k) *
            Four::Vector{by_item[four[0]], by_item[four[1]], by_item[four[2]], by_item[four[3]]};
      }
    }
    sums[0] += sums[1];
    float sum = sums[0][0] + sums[0][1] + sums[0][2] + sums[0][3];
    for (; at < size; ++at) sum += weights[at] * by_item[items[at]];
    by_peer.push_back(sum);
    weights += size;
  }
}

void PeerRidge::to_items(const std::vector<float>& by_peer, std::vector<float>& by_item) const {
  std::fill(by_item.begin(), by_item.end(), 0.0f);
  const float *weights = weights_.data(), *share = by_peer.data();
  float* __restrict sums = by_item.data();
  for (const auto [items, size] : peers_) {
    const float own = *share++;
#pragma GCC unroll 4
    for (size_t at = 0; at < size; ++at) sums[items[at]] += own * weights[at];
    weights += size;
  }
}

void PeerRidge::fit(std::vector<float>& by_item) {
  const float squares =
      std::transform_reduce(weights_.data(), weights_.data() + used_, weights_.data(), 0.0f);
  const float ridge = kRidgeShare * squares / std::max<size_t>(peers_.size(), 1) + 1e-3f;
  to_peers(by_item, residual_);
  direction_ = residual_;
  shares_.assign(peers_.size(), 0);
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

// The history as a ridge regression on its peers' rows. Unlike the regressions among items, this
// one sees every item, so the two err differently.
#pragma once

#include "support.hpp"

namespace igmc {

class PeerRidge {
 public:
  void clear() { peers_.clear(), used_ = 0; }
  // The items must last until the fit. The caller fills in their weights.
  float* add_peer(Span<const uint32_t> items);

  // Turns `by_item` from the history into its fit: Wᵀ(WWᵀ + ridge)⁻¹W times the history.
  void fit(std::vector<float>& by_item);

 private:
  void to_peers(const std::vector<float>& by_item, std::vector<float>& by_peer) const;
  void to_items(const std::vector<float>& by_peer, std::vector<float>& by_item) const;

  std::vector<Span<const uint32_t>> peers_;
  std::vector<float> weights_;
  size_t used_ = 0;
  std::vector<float> shares_, residual_, direction_, image_;
};

}  // namespace igmc

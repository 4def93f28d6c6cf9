// The history as a ridge regression on its peers' rows. Unlike the regressions among items, this
// one sees every item, so the two err differently.
#pragma once

#include "support.hpp"

namespace igmc {

class PeerRidge {
 public:
  void clear() { ends_.clear(), cells_.clear(); }
  void add(uint32_t item, float weight) { cells_.push_back({item, weight}); }
  void end_peer() { ends_.push_back(cells_.size()); }

  // Turns `by_item` from the history into its fit: Wᵀ(WWᵀ + ridge)⁻¹W times the history.
  void fit(std::vector<float>& by_item);

 private:
  struct Cell {
    uint32_t item;
    float weight;
  };

  void to_peers(const std::vector<float>& by_item, std::vector<float>& by_peer) const;
  void to_items(const std::vector<float>& by_peer, std::vector<float>& by_item) const;

  std::vector<size_t> ends_;
  std::vector<Cell> cells_;
  std::vector<float> shares_, residual_, direction_, image_;
};

}  // namespace igmc

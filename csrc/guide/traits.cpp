#include "guide/traits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace igmc {

Traits::Traits(Keys keys, Span<const float> rows, size_t width) : stride_((width + 7) / 8 * 8) {
  require(width > 0 && rows.size == keys.size * (width + 1), "the features have the wrong shape");
  std::vector<size_t> order(keys.size);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return keys[a] < keys[b]; });
  vectors_.resize(keys.size * stride_);
  for (size_t from : order) {
    const float *row = &rows[from * (width + 1)], *vector = row + 1;
    require(std::isfinite(row[0]) && std::inner_product(vector, vector + width, vector, 0.0) < 5,
            "a vector of features is too long");
    std::transform(vector, vector + width, &vectors_[keys_.size() * stride_],
                   [](float value) { return static_cast<int16_t>(std::lrint(value * kUnit)); });
    keys_.push_back(keys[from]);
    expected_offsets_.push_back(row[0]);
    are_telling_ |= row[0] != 0;
  }
}

Traits::Of Traits::find(uint64_t key) const {
  const size_t at = std::lower_bound(keys_.begin(), keys_.end(), key) - keys_.begin();
  if (at == keys_.size() || keys_[at] != key) return {};
  return {&vectors_[at * stride_], expected_offsets_[at]};
}

}  // namespace igmc

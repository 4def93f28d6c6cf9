#include "graph/dense.hpp"

namespace igmc {

size_t DenseRows::check(BySide<size_t> sizes) const {
  const size_t least = (sizes[kItem] >> halves) + 1;
  require(columns.size == sizes[kItem] && cells.size >= users.size * least + kDenseWindow,
          "the dense rows have the wrong shape");
  for (uint32_t user : users) require(user < sizes[kUser], "a dense row has no such user");
  std::vector<bool> is_taken(columns.size);
  for (uint32_t column : columns) {
    require(column < columns.size && !is_taken[column], "an item has no dense column of its own");
    is_taken[column] = true;
  }
  return users.size ? (cells.size - kDenseWindow) / users.size : 0;
}

void DenseRows::fill(const Csr& user_rows, uint8_t* out) const {
  const size_t width = check({user_rows.offsets.size - 1, columns.size});
  const uint32_t half = halves;
  for (uint32_t user : users) {
    for (int64_t at = user_rows.offsets[user]; at < user_rows.offsets[user + 1]; ++at) {
      const uint32_t column = columns[user_rows.nodes[at]];
      out[column >> half] |= (user_rows.relations[at] + 1) << 4 * (column & half);
    }
    out += width;
  }
}

}  // namespace igmc

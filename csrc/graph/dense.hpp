// Lookup tables for the heaviest users, which give any of their ratings in one step.
#pragma once

#include "graph/rows.hpp"

namespace igmc {

constexpr uint32_t kDenseWindow = 32;  // the most bytes that one load reads

// A cell holds relation + 1, or 0 for no rating.
struct DenseRows {
  Span<const uint32_t> users;
  Span<const uint32_t> columns;  // of each item; popular items share cache lines
  Span<const uint8_t> cells;     // equal rows, each with an empty last column; then a spare window
  bool halves = false;           // a cell is half a byte, the low half first

  // Returns the bytes in a row.
  size_t check(BySide<size_t> sizes) const;

  // Enters the ratings in `out`, which is `cells` while they are all 0.
  void fill(const Csr& user_rows, uint8_t* out) const;
};

}  // namespace igmc

// Fetches rows a line at a time while others are scanned. In bursts, the processor would stand
// idle.
#pragma once

#include "graph/graph.hpp"
#include "simd.hpp"

namespace igmc {

constexpr uint32_t kNodesPerLine = 16;

class Ahead {
 public:
  // Of each dense row, only the lines at these offsets are wanted.
  Ahead(Span<const Row> scanned, Span<const uint8_t* const> dense, Span<const uint32_t> lines)
      : scanned_(scanned), dense_(dense), lines_(lines) {}

  IGMC_INLINE void start() {
    for (int line = 0; line < kLead && (nodes_ < end_ || scanned_.size); ++line) fetch_nodes();
  }

  // To be called for each kNodesPerLine entries that are scanned.
  IGMC_INLINE void step() {
    fetch_nodes();
    if (dense_.size == 0) return;
    __builtin_prefetch(dense_[0] + lines_[line_]);
    if (++line_ == lines_.size) line_ = 0, ++dense_.data, --dense_.size;
  }

 private:
  static constexpr int kLead = 48;

  IGMC_INLINE void fetch_nodes() {
    if (nodes_ >= end_) {
      if (scanned_.size == 0) return;
      const Row& row = *scanned_.data++;
      --scanned_.size;
      nodes_ = reinterpret_cast<uintptr_t>(row.nodes);
      end_ = nodes_ + row.size * sizeof *row.nodes;
      relations_ = reinterpret_cast<uintptr_t>(row.relations);
      fetch(end_ - 1), fetch(relations_ + row.size - 1);
    }
    fetch(nodes_), fetch(relations_);
    nodes_ += kNodesPerLine * sizeof(uint32_t);
    relations_ += kNodesPerLine;
  }

  // Addresses are numbers here, as they may lie outside the rows.
  static IGMC_INLINE void fetch(uintptr_t address) {
    __builtin_prefetch(reinterpret_cast<const void*>(address));
  }

  Span<const Row> scanned_;
  Span<const uint8_t* const> dense_;
  Span<const uint32_t> lines_;
  uintptr_t nodes_ = 0, end_ = 0, relations_ = 0;
  size_t line_ = 0;
};

}  // namespace igmc

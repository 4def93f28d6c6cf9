// Finds the chosen items in a user's row by reading all of it.
#pragma once

#include <algorithm>

#include "graph/graph.hpp"
#include "simd.hpp"

namespace igmc {

// The start of a row. The processor fetches the rest by itself.
IGMC_INLINE void prefetch(const Row& row) {
  const uint32_t size = std::min(row.size, 1024u);
  for (uint32_t at = 0; at < size; at += 16) __builtin_prefetch(row.nodes + at);
  for (uint32_t at = 0; at < size; at += 64) __builtin_prefetch(row.relations + at);
}

template <class Index>
class Scanner {
 public:
  IGMC_INLINE void mark(const Graph& graph, Span<const uint32_t> items) {
    Index* marks = room(marks_, graph.size(kItem));
    for (size_t place = 0; place < items.size; ++place) {
      marks[items[place]] = static_cast<Index>(place + 1);
    }
    items_ = items;
    has_filters_ = false;
  }

  IGMC_INLINE void unmark() {
    for (uint32_t item : items_) marks_[item] = 0;
  }

  // Lists the places and relations of the marked items, in the row's order. Returns how many.
  template <class Isa>
  IGMC_INLINE size_t scan(Isa, const Row row, Index* places, uint8_t* relations) {
    uint32_t* const candidates = room(candidates_, row.size + 16);
    const Index* marks = marks_.data();
    size_t found = 0;
    for (uint32_t at : Span<uint32_t>{candidates, sift(Isa{}, row, candidates)}) {
      const Index mark = marks[row.nodes[at]];
      places[found] = mark - 1;
      relations[found] = row.relations[at];
      found += mark != 0;
    }
    return found;
  }

  // For each marked item's place, the row's relation + 1, or 0.
  IGMC_INLINE const uint8_t* spread(const Row row) {
    cells_.assign(items_.size + 1, 0);
    uint8_t* cells = cells_.data();
    const Index* marks = marks_.data();
    for (uint32_t at = 0; at < row.size; ++at) cells[marks[row.nodes[at]]] = row.relations[at] + 1;
    return cells + 1;
  }

 private:
  // Lists the entries that may be marked. In a large graph few are.
  template <class Isa>
  IGMC_INLINE size_t sift(Isa, const Row row, uint32_t* candidates) const {
    const Index* marks = marks_.data();
    size_t count = 0;
#pragma GCC unroll 4
    for (uint32_t at = 0; at < row.size; ++at) {
      candidates[count] = at;
      count += marks[row.nodes[at]] != 0;
    }
    return count;
  }

#if defined(__x86_64__)
  // On first use, since a small graph's rows are all dense and none is scanned.
  void fill_filters() {
    std::memset(filters_, 0, sizeof filters_);
    for (uint32_t item : items_) {
      for (int filter = 0; filter < kFilters; ++filter) {
        const uint32_t hash = item * kScramble >> kShifts[filter];
        filters_[filter][hash % 32] |= 1u << hash / 32 % 32;
      }
    }
    has_filters_ = true;
  }

  IGMC_AVX512 size_t sift(Avx512, const Row row, uint32_t* candidates) {
    if (!has_filters_) fill_filters();
    typedef uint32_t Sixteen __attribute__((vector_size(64)));
    __m512i words[kFilters][2];
    std::memcpy(words, filters_, sizeof words);
    Sixteen entries{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    size_t count = 0;
    for (uint32_t first = 0; first < row.size; first += 16, entries += 16) {
      const __mmask16 inside = (1u << std::min(16u, row.size - first)) - 1;
      const auto items = Sixteen(_mm512_maskz_loadu_epi32(inside, row.nodes + first));
      Sixteen passes = Sixteen{} + 1;
#pragma GCC unroll 4
      for (int filter = 0; filter < kFilters; ++filter) {
        const Sixteen hash = items * kScramble >> kShifts[filter];
        const __m512i word =
            _mm512_permutex2var_epi32(words[filter][0], __m512i(hash), words[filter][1]);
        passes &= Sixteen(word) >> hash / 32 % 32;
      }
      const __mmask16 kept = _mm512_mask_test_epi32_mask(inside, __m512i(passes), __m512i(passes));
      _mm512_storeu_si512(candidates + count,
                          _mm512_mask_compress_epi32(__m512i(entries), kept, __m512i(entries)));
      count += __builtin_popcount(kept);
    }
    return count;
  }
#endif

  // A Bloom filter that fits in registers: three sets of 1,024 bits, each by ten bits of a hash.
  static constexpr int kFilters = 3, kShifts[kFilters] = {2, 12, 22};
  static constexpr uint32_t kScramble = 0x9e3779b1;
  uint32_t filters_[kFilters][32];
  bool has_filters_ = false;
  Span<const uint32_t> items_{};
  std::vector<Index> marks_;  // by item: its place + 1, or 0; all 0 between subgraphs
  std::vector<uint32_t> candidates_;
  std::vector<uint8_t> cells_;
};

}  // namespace igmc

// Finds the chosen items in a user's row by reading all of it.
#pragma once

#include <algorithm>

#include "extract/ahead.hpp"
#include "extract/compact.hpp"
#include "graph/graph.hpp"
#include "simd.hpp"

namespace igmc {

template <class Index>
class Scanner {
 public:
  IGMC_INLINE void mark(const Graph& graph, Span<const uint32_t> items) {
    Index* marks = room(marks_, graph.size(kItem));
    for (size_t place = 0; place < items.size; ++place) {
      marks[items[place]] = static_cast<Index>(place + 1);
      sieve_[items[place] % kSieve] = 1;
    }
    items_ = items;
    has_filters_ = false;
  }

  IGMC_INLINE void unmark() {
    for (uint32_t item : items_) marks_[item] = sieve_[item % kSieve] = 0;
  }

  // Lists the edges to the marked items, in the row's order. Returns how many.
  template <class Isa>
  IGMC_INLINE size_t scan(Isa, const Row row, Ahead& ahead, Edge<Index>* edges) {
    uint32_t* const candidates = room(candidates_, row.size + 16);
    const Index* marks = marks_.data();
    size_t found = 0;
    for (uint32_t at : Span<uint32_t>{candidates, sift(Isa{}, row, ahead, candidates)}) {
      const Index mark = marks[row.nodes[at]];
      edges[found] = {Index(mark - 1), Index(row.relations[at] + 1)};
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
  IGMC_INLINE size_t sift(Isa, const Row row, Ahead& ahead, uint32_t* candidates) {
    const uint32_t words = (row.size + 63) / 64;
    uint16_t* passed = room(passed_, 4 * words + 4);
    std::fill_n(passed + row.size / 16, 4, 0);
    for (uint32_t first = 0; first < row.size; first += 16) {
      ahead.step();
      if (row.size < 16) {
        passed[0] = passing(row.nodes, row.size);
        break;
      }
      const uint32_t start = std::min(first, row.size - 16);  // the last ones overlap
      passed[first / 16] = passing(row.nodes + start, 16) >> (first - start);
    }
    size_t count = 0;
    for (uint32_t word = 0; word < words; ++word) {
      uint64_t bits;
      std::memcpy(&bits, passed + 4 * word, sizeof bits);
      uint32_t* next = candidates + count;
      count += __builtin_popcountll(bits);
      do {  // more than there usually are, so that the branch is foreseen
#pragma GCC unroll 6
        for (int some = 0; some < 6; ++some, bits &= bits - 1) {
          *next++ = 64 * word + __builtin_ctzll(bits | uint64_t{1} << 63);
        }
      } while (bits);
    }
    return count;
  }

  // A bit for each item that may be marked.
  IGMC_INLINE uint32_t passing(const uint32_t* items, uint32_t count) const {
    uint32_t bits = 0;
#pragma GCC unroll 16
    for (uint32_t at = count; at > 0; --at) bits = 2 * bits + sieve_[items[at - 1] % kSieve];
    return bits;
  }

#if defined(__x86_64__)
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

  IGMC_AVX512 size_t sift(Avx512, const Row row, Ahead& ahead, uint32_t* candidates) {
    if (!has_filters_) fill_filters();
    typedef uint32_t Sixteen __attribute__((vector_size(64)));
    __m512i words[kFilters][2];
    std::memcpy(words, filters_, sizeof words);
    Sixteen entries{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    size_t count = 0;
    for (uint32_t first = 0; first < row.size; first += 16, entries += 16) {
      ahead.step();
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

  // The marks, folded to fit in the nearest cache.
  static constexpr uint32_t kSieve = 16384;
  uint8_t sieve_[kSieve] = {};

  // A Bloom filter that fits in registers: three sets of 1,024 bits, each by ten bits of a hash.
  static constexpr int kFilters = 3, kShifts[kFilters] = {2, 12, 22};
  static constexpr uint32_t kScramble = 0x9e3779b1;
  uint32_t filters_[kFilters][32];
  bool has_filters_ = false;
  Span<const uint32_t> items_{};
  std::vector<Index> marks_;  // by item: its place + 1, or 0; all 0 between subgraphs
  std::vector<uint16_t> passed_;
  std::vector<uint32_t> candidates_;
  std::vector<uint8_t> cells_;
};

}  // namespace igmc

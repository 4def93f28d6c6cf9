// Turns a row of cells into a list of edges.
#pragma once

#include <array>

#include "simd.hpp"

namespace igmc {

constexpr size_t kCompactSlack = 64;  // the loops here write this far past what they keep

// Side by side, since a store that is not aligned costs more than parting them later.
template <class Index>
struct Edge {
  Index item;  // its place in the subgraph
  Index cell;  // relation + 1
};

// Lists the cells that hold a rating, and returns how many. `cells` and `places` must be readable
// to a multiple of 64, with the cells past `size` at 0.
template <class Isa, class Index>
IGMC_INLINE size_t compact(Isa, const uint8_t* cells, const Index* places, size_t size,
                           Edge<Index>* edges) {
  size_t found = 0;
  for (size_t at = 0; at < size; ++at) {
    const uint8_t cell = cells[at];
    edges[found] = {places[at], cell};
    found += cell != 0;
  }
  return found;
}

#if defined(__x86_64__)
// For each set of rated cells among eight, the shuffle that brings their edges to the front.
alignas(64) inline constexpr auto kFrontPicks = [] {
  std::array<std::array<uint8_t, 16>, 256> table{};
  for (unsigned rated = 0; rated < 256; ++rated) {
    for (unsigned byte = 0, found = 0; byte < 16; ++byte) {
      if (rated >> byte / 2 & 1) table[rated][found++] = byte;
    }
  }
  return table;
}();

IGMC_AVX2 inline size_t compact(Avx2, const uint8_t* cells, const uint8_t* places, size_t size,
                                Edge<uint8_t>* edges) {
  const auto load = [](const uint8_t* from) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  };
  Edge<uint8_t>* next = edges;
  const auto keep = [&](__m128i eight, size_t rated) IGMC_AVX2 {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(next),
                     _mm_shuffle_epi8(eight, load(kFrontPicks[rated].data())));
    next += __builtin_popcountll(rated);
  };
  for (size_t first = 0; first < size; first += 16) {
    const __m128i values = load(cells + first), whose = load(places + first);
    // Cells go up to 128, so adding 127 sets the top bit of all but the empty.
    const unsigned rated = _mm_movemask_epi8(_mm_add_epi8(values, _mm_set1_epi8(127)));
    keep(_mm_unpacklo_epi8(whose, values), rated & 255);
    keep(_mm_unpackhi_epi8(whose, values), rated >> 8);
  }
  return next - edges;
}

IGMC_AVX512 inline size_t compact(Avx512, const uint8_t* cells, const uint8_t* places, size_t size,
                                  Edge<uint8_t>* edges) {
  size_t found = 0;
  for (size_t first = 0; first < size; first += 32) {
    const __m256i values = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(cells + first));
    const __m256i whose = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(places + first));
    const __mmask32 rated = _mm256_test_epi8_mask(values, values);
    const __m512i all =
        _mm512_cvtepu8_epi16(whose) | _mm512_slli_epi16(_mm512_cvtepu8_epi16(values), 8);
    _mm512_storeu_si512(edges + found, _mm512_mask_compress_epi16(all, rated, all));
    found += __builtin_popcount(rated);
  }
  return found;
}
#endif

}  // namespace igmc

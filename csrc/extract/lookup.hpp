// Reads the chosen items out of dense rows, by a plan that all rows of a subgraph share.
#pragma once

#include <algorithm>
#include <utility>

#include "graph/graph.hpp"
#include "simd.hpp"

namespace igmc {

constexpr size_t kLookupSlack = 64;  // the loops here write this far past what they keep

// Rows filled before any is read back: reading what was just written in pieces would stall.
constexpr size_t kLookupRows = 16;

template <class Index>
class Lookup {
 public:
  // Orders the items by column, so that one load brings several. The target stays first.
  template <class Isa>
  IGMC_INLINE void plan(Isa, const Graph& graph, const uint32_t* items, uint32_t count) {
    const uint32_t empty = graph.column(UINT32_MAX);
    uint64_t* is_wanted = room(is_wanted_, empty / 64 + 1);
    Index* place_of = room(place_of_, size_t{empty} + 1);
    Index* places = room(places_, count + kLookupSlack);
    uint32_t* columns = room(columns_, count);
    stride_ = (count + kLookupSlack + 63) / 64 * 64;
    std::fill_n(room(cells_, kLookupRows * stride_), kLookupRows * stride_, 0);
    uint32_t size = 0, last_word = 0;
    for (uint32_t place = 0; place < count; ++place) {
      const uint32_t column = graph.column(items[place]);
      if (place == 0 || column == empty) {
        places[size] = static_cast<Index>(place);
        columns[size++] = column;
        continue;
      }
      is_wanted[column / 64] |= uint64_t{1} << column % 64;
      place_of[column] = static_cast<Index>(place);
      last_word = std::max(last_word, column / 64);
    }
    for (uint32_t word = 0; word <= last_word; ++word) {
      for (uint64_t bits = std::exchange(is_wanted[word], 0); bits; bits &= bits - 1) {
        const uint32_t column = word * 64 + __builtin_ctzll(bits);
        places[size] = place_of[column];
        columns[size++] = column;
      }
    }
    size_ = size;
    plan_windows(std::is_same_v<Isa, Avx512> ? kDenseWindow : kWindowCells);
  }

  uint32_t size() const { return size_; }
  uint32_t place(uint32_t at) const { return places_[at]; }
  uint8_t* cells(size_t row) { return cells_.data() + row * stride_; }

  // A dense row, and the cells to fill from it.
  struct Copy {
    const uint8_t* dense;
    uint8_t* cells;
  };

  IGMC_INLINE void gather(Baseline, Copy* copies, size_t count) const {
    const uint32_t* columns = columns_.data();
    for (const auto [dense, cells] : Span<Copy>{copies, count}) {
      for (uint32_t at = 0, size = size_; at < size; ++at) cells[at] = dense[columns[at]];
    }
  }

  // Lists the places and relations of the cells that hold a rating. Returns how many.
  template <class Isa, class Out>
  IGMC_INLINE size_t compact(Isa, const uint8_t* cells, Out* items, uint8_t* relations) const {
    const Index* places = places_.data();
    size_t found = 0;
    for (size_t at = 0, size = size_; at < size; ++at) {
      const uint8_t cell = cells[at];
      items[found] = places[at];
      relations[found] = cell - 1;
      found += cell != 0;
    }
    return found;
  }

#if defined(__x86_64__)
  // Four rows at a time share the reading of the plan.
  template <class Isa>
  IGMC_INLINE void gather(Isa, Copy* copies, size_t count) const {
    for (; count % 4; ++count) copies[count] = copies[count - 1];
    for (size_t first = 0; first < count; first += 4) {
      const Copy four[] = {copies[first], copies[first + 1], copies[first + 2], copies[first + 3]};
      for (const Window& window : Span<const Window>{windows_.data(), window_count_}) {
        const size_t column = window.column, cell = window.first_cell;
        const __m128i picks = _mm_loadu_si128(reinterpret_cast<const __m128i*>(window.picks));
#pragma GCC unroll 4
        for (const Copy& copy : four) {
          _mm_storeu_si128(reinterpret_cast<__m128i*>(copy.cells + cell),
                           pick(Isa{}, copy.dense + column, picks));
        }
      }
    }
  }

  IGMC_AVX2 static __m128i pick(Avx2, const uint8_t* window, __m128i picks) {
    return _mm_shuffle_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(window)), picks);
  }

  IGMC_AVX512 static __m128i pick(Avx512, const uint8_t* window, __m128i picks) {
    const __m512i picked = _mm512_maskz_permutexvar_epi8(
        ~_mm_movemask_epi8(picks), _mm512_castsi128_si512(picks), _mm512_loadu_si512(window));
    return __m128i{picked[0], picked[1]};
  }

  IGMC_AVX2 size_t compact(Avx2, const uint8_t* cells, uint8_t* items, uint8_t* relations) const {
    // For each byte, the places of its set bits, and then the same plus eight.
    alignas(16) static constexpr auto kSetBits = [] {
      std::array<std::array<uint8_t, 16>, 256> table{};
      for (unsigned byte = 0; byte < 256; ++byte) {
        for (unsigned bit = 0, found = 0; bit < 8; ++bit) {
          table[byte][found] = bit;
          table[byte][found + 8] = bit + 8;
          found += byte >> bit & 1;
        }
      }
      return table;
    }();
    const Index* places = places_.data();
    size_t found = 0;
    for (size_t first = 0, size = size_; first < size; first += 16) {
      const __m128i values = _mm_loadu_si128(reinterpret_cast<const __m128i*>(cells + first));
      const __m128i whose = _mm_loadu_si128(reinterpret_cast<const __m128i*>(places + first));
      const __m128i levels = _mm_sub_epi8(values, _mm_set1_epi8(1));  // negative where empty
      const unsigned rated = ~_mm_movemask_epi8(levels);
      // Each half holds eight places and then their relations, so one shuffle packs both.
      const __m128i halves[] = {_mm_unpacklo_epi64(whose, levels),
                                _mm_unpackhi_epi64(whose, levels)};
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half) {
        const uint8_t bits = rated >> 8 * half;
        const __m128i picks = _mm_loadu_si128(reinterpret_cast<const __m128i*>(&kSetBits[bits]));
        const __m128i packed = _mm_shuffle_epi8(halves[half], picks);
        _mm_storel_epi64(reinterpret_cast<__m128i*>(items + found), packed);
        _mm_storeh_pi(reinterpret_cast<__m64*>(relations + found), _mm_castsi128_ps(packed));
        found += __builtin_popcount(bits);
      }
    }
    return found;
  }

  IGMC_AVX512 size_t compact(Avx512, const uint8_t* cells, uint8_t* items,
                             uint8_t* relations) const {
    const Index* places = places_.data();
    size_t found = 0;
    for (size_t first = 0, size = size_; first < size; first += 64) {
      const __m512i values = _mm512_loadu_si512(cells + first);
      const __m512i levels = _mm512_sub_epi8(values, _mm512_set1_epi8(1));
      const __mmask64 rated = _mm512_test_epi8_mask(values, values);
      const __m512i whose = _mm512_loadu_si512(places + first);
      _mm512_storeu_si512(items + found, _mm512_mask_compress_epi8(whose, rated, whose));
      _mm512_storeu_si512(relations + found, _mm512_mask_compress_epi8(levels, rated, levels));
      found += __builtin_popcountll(rated);
    }
    return found;
  }
#endif

 private:
  static constexpr uint32_t kWindowCells = 16;

  // Neighbouring columns that one load brings. A pick of 255 gives an empty cell.
  struct Window {
    uint32_t column, first_cell;
    uint8_t picks[kWindowCells];
  };

  // Without branches, which would follow the random choice of items.
  IGMC_INLINE void plan_windows(uint32_t span) {
    Window* windows = room(windows_, size_ + 1);
    const uint32_t* columns = columns_.data();
    std::memset(windows, 255, (size_ + 1) * sizeof(Window));
    uint32_t count = 0, start = 0, first_cell = 0;
    for (uint32_t at = 0, size = size_; at < size; ++at) {
      const uint32_t column = columns[at];
      const uint32_t is_new =
          (at == 0) | (column - start >= span) | (at - first_cell >= kWindowCells);
      count += is_new;
      start += (column - start) & -is_new;
      first_cell += (at - first_cell) & -is_new;
      Window& window = windows[count - 1];
      window.column = start;
      window.first_cell = first_cell;
      window.picks[at - first_cell] = static_cast<uint8_t>(column - start);
    }
    window_count_ = count;
  }

  uint32_t size_ = 0, stride_ = 0, window_count_ = 0;
  std::vector<uint64_t> is_wanted_;  // by column; all 0 between calls
  std::vector<Index> place_of_, places_;
  std::vector<uint32_t> columns_;
  std::vector<Window> windows_;
  std::vector<uint8_t> cells_;  // relation + 1, or 0; those past size_ are 0
};

}  // namespace igmc

// Reads the chosen items out of dense rows, by a plan that all rows of a subgraph share.
#pragma once

#include <algorithm>

#include "graph/graph.hpp"
#include "simd.hpp"

namespace igmc {

constexpr size_t kLookupRows = 8;  // that share one reading of the plan

template <class Index>
class Lookup {
 public:
  // Orders the items by column, so that one load brings several. The target stays first.
  IGMC_INLINE void plan(const Graph& graph, Span<const uint32_t> items) {
    size_ = static_cast<uint32_t>(items.size);
    stride_ = (size_ + 63) / 64 * 64;
    std::fill_n(room(cells_, kLookupRows * stride_), kLookupRows * stride_, 0);
    halves_ = graph.has_half_cells();
    order_by_column(graph, items);
    plan_windows();
  }

  // The items' places, in the order of the cells.
  const Index* places() const { return places_.data(); }

  // Relation + 1, or 0. A row is filled with zeros to a multiple of 64.
  uint8_t* cells(size_t row) { return cells_.data() + row * stride_; }

  // The offsets in a dense row of the cache lines that are read.
  Span<const uint32_t> lines() const { return {lines_.data(), line_count_}; }

  IGMC_INLINE void prefetch(const uint8_t* dense) const {
#pragma GCC unroll 4
    for (uint32_t offset : lines()) __builtin_prefetch(dense + offset);
  }

  // Fills the cells of kLookupRows rows.
  IGMC_INLINE void gather(Baseline, const uint8_t* const* dense) {
    const uint32_t* columns = columns_.data();
    const uint32_t halves = halves_, mask = halves ? 15 : 255;
    for (size_t row = 0; row < kLookupRows; ++row) {
      const uint8_t* from = dense[row];
      uint8_t* to = cells(row);
      for (uint32_t at = 0, size = size_; at < size; ++at) {
        to[at] = from[columns[at] >> halves] >> 4 * (columns[at] & halves) & mask;
      }
    }
  }

#if defined(__x86_64__)
  IGMC_INLINE void gather(Avx512, const uint8_t* const* dense) { gather(Avx2{}, dense); }

  IGMC_AVX2 void gather(Avx2, const uint8_t* const* dense) {
    const auto load = [](const void* from) IGMC_AVX2 {
      return _mm256_loadu_si256(static_cast<const __m256i*>(from));
    };
    const uint8_t* rows[kLookupRows];
    std::copy_n(dense, kLookupRows, rows);
    const __m256i mask = _mm256_set1_epi8(halves_ ? 15 : -1);
    const Window* window = windows_.data();
    const uint32_t* offset = offsets_.data();
    const size_t stride = stride_;
    uint8_t* out = cells_.data();
    for (const Group& group : Span<const Group>{groups_.data(), (size_ + kGroup - 1) / kGroup}) {
      __m256i found[kLookupRows] = {};
      for (const Window* end = &windows_[group.last_window] + 1; window < end; ++window, ++offset) {
        const __m256i picks = load(window->picks);
#pragma GCC unroll 8
        for (size_t row = 0; row < kLookupRows; ++row) {
          found[row] |= _mm256_shuffle_epi8(load(rows[row] + *offset), picks);
        }
      }
      const __m256i is_high = _mm256_broadcastsi128_si256(
          _mm_loadu_si128(reinterpret_cast<const __m128i*>(group.is_high)));
#pragma GCC unroll 4
      for (size_t row = 0; row < kLookupRows; row += 2) {
        // Each cell came from one half of a window: join the halves, of two rows at once.
        const __m256i bytes = _mm256_blend_epi32(found[row], found[row + 1], 0xf0) |
                              _mm256_permute2x128_si256(found[row], found[row + 1], 0x21);
        const __m256i both = _mm256_blendv_epi8(bytes, _mm256_srli_epi16(bytes, 4), is_high) & mask;
        _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(out + (row + 1) * stride),
                             reinterpret_cast<__m128i*>(out + row * stride), both);
      }
      out += kGroup;
    }
  }
#endif

 private:
  static constexpr uint32_t kGroup = 16;

  // Cells that are gathered in one register.
  struct Group {
    uint8_t is_high[kGroup];  // the top bit, where a cell is the high half of its byte
    uint32_t last_window;
  };

  // For each half of one load, the byte that each cell of a group takes, or 255 for none.
  struct alignas(kDenseWindow) Window {
    uint8_t picks[2][kGroup];
  };

  // Each item's rank is counted, as sorting would branch on the random choice of items.
  IGMC_INLINE void order_by_column(const Graph& graph, Span<const uint32_t> items) {
    const uint32_t empty = graph.column(UINT32_MAX), words = empty / 64 + 1;
    Index* places = room(places_, stride_);
    uint32_t* columns = room(columns_, size_);
    Index* unsorted_places = room(unsorted_places_, size_);
    uint32_t* unsorted = room(unsorted_, size_);
    uint32_t first = 0, count = 0;
    for (uint32_t place = 0; place < items.size; ++place) {
      const uint32_t column = graph.column(items[place]);
      if (place == 0 || column == empty) {
        places[first] = static_cast<Index>(place);
        columns[first++] = column;
      } else {
        unsorted_places[count] = static_cast<Index>(place);
        unsorted[count++] = column;
      }
    }
    const auto put_in_order = [&](auto rank_of) __attribute__((always_inline)) {
      for (uint32_t at = 0; at < count; ++at) {
        const uint32_t rank = first + rank_of(unsorted[at]);
        places[rank] = unsorted_places[at];
        columns[rank] = unsorted[at];
      }
    };
    if (size_t{count} * count < size_t{8} * words) {
      return put_in_order([&](uint32_t column) {
        uint32_t rank = 0;
        for (uint32_t at = 0; at < count; ++at) rank += unsorted[at] < column;
        return rank;
      });
    }
    uint64_t* is_wanted = room(is_wanted_, words);
    uint32_t* before = room(before_, words);
    std::fill_n(is_wanted, words, 0);
    for (uint32_t at = 0; at < count; ++at) {
      is_wanted[unsorted[at] / 64] |= uint64_t{1} << unsorted[at] % 64;
    }
    for (uint32_t word = 0, total = 0; word < words; ++word) {
      before[word] = total;
      total += __builtin_popcountll(is_wanted[word]);
    }
    put_in_order([&](uint32_t column) {
      const uint64_t up_to_it = is_wanted[column / 64] << (63 - column % 64);
      return before[column / 64] + __builtin_popcountll(up_to_it) - 1;
    });
  }

  IGMC_INLINE void plan_windows() {
    const uint32_t size = size_, halves = halves_;
    const uint32_t* columns = columns_.data();
    Window* windows = room(windows_, size);
    uint32_t* offsets = room(offsets_, size);
    Group* groups = room(groups_, stride_ / kGroup);
    std::memset(windows, 255, size * sizeof(Window));
    uint32_t last = UINT32_MAX;
    for (uint32_t first = 0; first < size; first += kGroup) {
      Group& group = groups[first / kGroup];
      uint32_t open = UINT32_MAX;
      for (uint32_t cell = 0; cell < std::min(kGroup, size - first); ++cell) {
        const uint32_t column = columns[first + cell], byte = column >> halves;
        const uint32_t offset = byte & -kDenseWindow;
        last += offset != open;
        offsets[last] = open = offset;
        windows[last].picks[byte / kGroup % 2][cell] = byte % kGroup;
        group.is_high[cell] = static_cast<uint8_t>((column & halves) << 7);
      }
      group.last_window = last;
    }
    uint32_t* lines = room(lines_, size);
    uint32_t count = 0;
    for (uint32_t at = 0, open = UINT32_MAX; at <= last; open = offsets[at++] / 64) {
      lines[count] = offsets[at];
      count += offsets[at] / 64 != open;
    }
    line_count_ = count;
  }

  uint32_t size_ = 0, stride_ = 0, halves_ = 0, line_count_ = 0;
  std::vector<uint64_t> is_wanted_;  // a bit for each column
  std::vector<uint32_t> before_;     // how many are set in earlier words
  std::vector<Index> places_, unsorted_places_;
  std::vector<uint32_t> columns_, unsorted_;
  std::vector<Group> groups_;
  std::vector<Window> windows_;
  std::vector<uint32_t> offsets_, lines_;  // in a row: of each window, and of each cache line
  std::vector<uint8_t> cells_;
};

}  // namespace igmc

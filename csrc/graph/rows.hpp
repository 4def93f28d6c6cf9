// Ratings as rows of neighbours: the CSR of each side, and how it is built.
#pragma once

#include <array>

#include "support.hpp"

namespace igmc {

constexpr int kUser = 0, kItem = 1;  // sides; 1 - side is the opposite one
constexpr size_t kMaxNodes = INT32_MAX;
constexpr uint32_t kMaxRelations = 128;
constexpr uint8_t kNoRating = 255;  // as the relation of an edit, takes the rating out
constexpr int kScoreUnit = 1024;    // a score is a standardised rating in these fixed-point units

template <class T>
using BySide = std::array<T, 2>;

// A key is a hash of a node's raw id. Rows are sorted by it, so nothing that is drawn from a row
// depends on dense ids, and the first entries of any two rows are the same sample of the nodes.
using Keys = Span<const uint64_t>;

struct Edges {
  BySide<Span<const uint32_t>> nodes;
  Span<const uint8_t> relations;
  Span<const int16_t> scores;
  Span<const double> values{};  // the ratings as given; may be empty
  Span<const double> times{};   // NaN where unknown; may be empty

  void check(BySide<size_t> sizes) const;
};

// The last three are empty where the edges have none, and an item's row has only times.
struct Csr {
  Span<int64_t> offsets;
  Span<uint32_t> nodes;
  Span<uint8_t> relations;
  Span<int16_t> scores;
  Span<double> values{};
  Span<double> times{};
  Span<uint16_t> turns{};
};

// Fills `sides`, whose arrays have one offset more than keys and one entry for each edge.
void sort_into_rows(const Edges& edges, BySide<Keys> keys, BySide<Csr> sides, size_t threads = 1);

// Each entry's place in the order of time, modulo 2¹⁶. An unknown time counts as the latest. Equal
// times are shuffled by `seed`, since in key order they would be neighbours in every user's row.
void number_turns(Span<const double> times, uint64_t seed, uint16_t* turns);

}  // namespace igmc

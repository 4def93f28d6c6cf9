// What a list is made from: one history, and the graph without its owner.
#pragma once

#include "graph/together.hpp"

namespace igmc {

constexpr size_t kMaxHistory = 256;
constexpr size_t kRecencies = 3;
constexpr float kHalfLives[kRecencies] = {1.5f, 6, 24};  // in items, from the latest

struct Query {
  uint32_t owner = kNobody;  // whose ratings in the graph are passed over
  Span<const uint32_t> items;
  Span<const int16_t> scores;
  Span<const double> times;  // NaN where unknown, which counts as the latest
};

// How ratings and times are to be understood.
struct Reading {
  ByScore interest;    // how far a rating asks for more of its kind, from 0 to 1
  double time_spread;  // the unit of long spans of time
};

struct Entry {
  uint32_t item;
  int16_t score;
  double time;
  float liking, interest;
  float age;                  // how many entries are later; equal times share theirs
  float recency[kRecencies];  // 0 without times
};

// The query's items that someone else has rated, the most telling first.
struct Profile {
  std::vector<Entry> entries;
  size_t count;  // before the cut to kMaxHistory
  bool is_timed;
  double first_time, last_time;
  float offset, mean_liking;

  void read(const Query& query, const Reading& reading, const Graph& graph,
            const Together& together, Span<const ItemSums> sums);
};

}  // namespace igmc

#include "graph/together.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace igmc {
namespace {

// Activity goes in powers of two, so that one more rating seldom changes a user's other weights.
constexpr uint32_t kActivityPrior = 10, kActivityLevels = 9;
uint32_t activity_level(uint32_t count) { return 28 - __builtin_clz(count + kActivityPrior); }

constexpr auto kNearness = [] {
  std::array<uint32_t, kNearTurns + 1> by_distance{};
  for (int distance = 1; distance <= kNearTurns; ++distance) {
    by_distance[distance] = 3 * kNearTurns / (distance + 2);
  }
  return by_distance;
}();

}  // namespace

// One user's part in the sums.
struct Together::Counted {
  const uint32_t* items = nullptr;
  const int16_t* scores = nullptr;
  const uint16_t* turns = nullptr;
  const uint8_t* weights = nullptr;
  uint32_t size = 0;

  uint32_t weight(uint32_t at) const { return weights[ByScore::step(scores[at])]; }

  int distance(uint32_t first, uint32_t second) const {
    return static_cast<int16_t>(turns[second] - turns[first]);
  }
  bool are_near(uint32_t first, uint32_t second) const {
    return static_cast<uint32_t>(distance(first, second) + kNearTurns) <= 2 * kNearTurns;
  }

  PairSums terms(uint32_t first, uint32_t second) const {
    PairSums sums{1, weight(first) * weight(second)};
    if (turns && are_near(first, second)) {
      const int turns_later = distance(first, second);
      (turns_later > 0 ? sums.after : sums.before) = kNearness[std::abs(turns_later)];
    }
    return sums;
  }

  void add_to(std::vector<ItemSums>& by_item, ItemSums& total, int64_t sign) const {
    int64_t mass = 0;
    for (uint32_t at = 0; at < size; ++at) mass += weight(at);
    for (uint32_t at = 0; at < size; ++at) {
      ItemSums& sums = by_item[items[at]];
      sums.raters += sign;
      sums.liking += sign * weight(at) * weight(at);
      sums.raters_with_all += sign * size;
      sums.liking_with_all += sign * weight(at) * mass;
    }
    total.raters += sign * (size > 0);
    total.raters_with_all += sign * size * size;
    total.liking_with_all += sign * mass * mass;
  }
};

Together::Together(ByScore liking, bool is_timed, uint32_t kept_items)
    : liking_(std::move(liking)), width_(is_timed ? 4 : 2), kept_items_(kept_items) {
  for (uint32_t level = 0; level < kActivityLevels; ++level) {
    for (int score = INT16_MIN; score <= INT16_MAX; score += 65536 / ByScore::kSteps) {
      const float share = liking_(static_cast<int16_t>(score));
      require(share >= 0 && share <= 1, "liking must run from 0 to 1");
      weights_.push_back(std::lround(kFullWeight * share * std::exp2(level / -4.0)));
    }
  }
}

Together::Counted Together::counted(const Graph& graph, uint32_t user) const {
  if (user >= graph.size(kUser)) return {};
  const Row& row = graph.row(kUser, user);
  const uint32_t size = std::min(row.size, kMaxCounted);
  return {row.nodes, row.scores, is_timed() ? graph.details(kUser, user).turns : nullptr,
          &weights_[activity_level(size) * ByScore::kSteps], size};
}

// Calls visit(user, the item's place among the user's) for each of the item's raters that counts.
template <class Visit>
void Together::walk(const Graph& graph, uint32_t item, Visit visit) const {
  const Row& raters = graph.row(kItem, item);
  for (uint32_t rater = 0; rater < raters.size; ++rater) {
    if (rater + 2 < raters.size) {
      __builtin_prefetch(&graph.row(kUser, raters.nodes[std::min(rater + 6, raters.size - 1)]));
      const Row& soon = graph.row(kUser, raters.nodes[rater + 2]);
      for (uint32_t at = 0; at < std::min(soon.size, 256u); at += 16)
        __builtin_prefetch(soon.nodes + at), __builtin_prefetch(soon.scores + at);
    }
    const Counted user = counted(graph, raters.nodes[rater]);
    // The row is about to be read anyway, so a scan costs less than a search by key.
    const uint32_t first = std::find(user.items, user.items + user.size, item) - user.items;
    if (first < user.size) visit(user, first);
  }
}

void Together::add_to(uint32_t* cells, uint32_t item, const PairSums& terms, int sign) const {
  uint32_t* cell = &cells[slot(item) * width_];
  cell[0] += sign * terms.raters;
  cell[1] += sign * terms.liking;
  if (terms.after | terms.before) cell[2] += sign * terms.after, cell[3] += sign * terms.before;
}

const uint32_t* Together::kept_row(const Graph& graph, uint32_t item) {
  KeptRow& row = rows_[slot(item)];
  std::call_once(row.made, [&] {
    row.cells = table_.cells<uint32_t>() + slot(item) * rows_.size() * width_;
    walk(graph, item, [&](const Counted user, uint32_t first) {
      const uint32_t own = user.weight(first), *slots = slots_.data();
      uint32_t* __restrict cells = row.cells;
      const size_t width = width_, known = slots_.size();
      for (uint32_t at = 0; at < user.size; ++at) {
        uint32_t* cell = cells + width * (user.items[at] < known ? slots[user.items[at]] : 0);
        uint32_t pair[2] = {1, own * user.weight(at)};
        uint64_t both, terms;  // one addition makes both sums
        std::memcpy(&both, cell, sizeof both), std::memcpy(&terms, pair, sizeof pair);
        std::memcpy(cell, &(both += terms), sizeof both);
        if (user.turns && user.are_near(first, at)) {
          const PairSums near = user.terms(first, at);
          cell[2] += near.after, cell[3] += near.before;
        }
      }
    });
  });
  return row.cells;
}

void Together::start(const Graph& graph) {
  items_.assign(graph.size(kItem), {});
  total_ = {};
  for (uint32_t user = 0; user < graph.size(kUser); ++user) {
    counted(graph, user).add_to(items_, total_, 1);
  }
  const auto kept = most_rated(graph, kept_items_, 1);
  slots_.assign(items_.size(), 0);
  for (uint32_t rank = 0; rank < kept.size(); ++rank) slots_[kept[rank]] = rank + 1;
  rows_ = std::vector<KeptRow>(kept.size() + 1);
  table_.reset(rows_.size() * rows_.size() * width_ * sizeof(uint32_t));
}

// Adds those of the user's terms that involve an entry which is not the same `otherwise`.
void Together::add_changed(const Counted& user, const Counted& otherwise, int sign) {
  const auto identity = [](const Counted& of, uint32_t at) {
    return uint64_t{of.items[at]} << 32 | of.weight(at) << 24 | (of.turns ? of.turns[at] + 1 : 0);
  };
  std::vector<uint64_t> others(otherwise.size);
  for (uint32_t at = 0; at < otherwise.size; ++at) others[at] = identity(otherwise, at);
  std::sort(others.begin(), others.end());
  std::vector<uint32_t> all(user.size), changed;
  for (uint32_t at = 0; at < user.size; ++at) {
    all[at] = at;
    if (!std::binary_search(others.begin(), others.end(), identity(user, at)))
      changed.push_back(at);
  }
  for (uint32_t first : all) {
    uint32_t* cells = rows_[slot(user.items[first])].cells;
    if (!cells) continue;
    for (uint32_t at : std::binary_search(changed.begin(), changed.end(), first) ? all : changed) {
      add_to(cells, user.items[at], user.terms(first, at), sign);
    }
  }
  user.add_to(items_, total_, sign);
}

void Together::follow(const Graph& last, const Graph& graph, const std::vector<uint32_t>& users) {
  room(items_, graph.size(kItem));
  for (uint32_t user : users) {
    const Counted then = counted(last, user), now = counted(graph, user);
    add_changed(then, now, -1);
    add_changed(now, then, 1);
  }
}

void Together::Reader::open(Together& together, const Graph& graph, uint32_t left_out) {
  together_ = &together, graph_ = &graph, left_out_ = left_out;
  items_ = together.items_;
  items_.resize(graph.size(kItem));
  total_ = together.total_;
  together.counted(graph, left_out).add_to(items_, total_, -1);
  room(places_, items_.size());
}

std::vector<PairSums> Together::Reader::with_every_item(uint32_t item) const {
  require(left_out_ == kNobody, "these sums leave nobody out");
  std::vector<PairSums> sums(items_.size());
  together_->walk(*graph_, item, [&](const Counted& user, uint32_t first) {
    for (uint32_t at = 0; at < user.size; ++at) sums[user.items[at]].add(user.terms(first, at));
  });
  return sums;
}

const PairSums* Together::Reader::among(Span<const uint32_t> items, size_t rows) {
  Together& all = *together_;
  const size_t count = items.size;
  require(count < UINT16_MAX, "too many items at once");
  PairSums* sums = room(sums_, rows * count);
  uint32_t* slots = room(slots_, count);
  for (size_t at = 0; at < count; ++at) {
    require(items_[items[at]].liking <= UINT32_MAX, "an item has too many raters for lists");
    slots[at] = all.slot(items[at]);
  }
  for (size_t at = 0; at < count; ++at) places_[items[at]] = at + 1;
  const auto cells_of = [&](size_t row) {
    return row < rows && slots[row] ? all.kept_row(*graph_, items[row]) : nullptr;
  };
  for (size_t row = 0; row < rows; ++row) {
    const uint32_t *cells = cells_of(row), *next = cells_of(row + 1);
    PairSums* out = sums + row * count;
    const auto copy = [&](auto width) {
      for (size_t at = 0; at < count; ++at) {
        __builtin_prefetch((next ? next : cells) + width * slots[at]);
        const uint32_t* cell = cells + width * slots[at];
        out[at] = {cell[0], cell[1], width > 2 ? cell[2] : 0, width > 2 ? cell[3] : 0};
      }
    };
    if (cells)
      all.is_timed() ? copy(std::integral_constant<size_t, 4>{})
                     : copy(std::integral_constant<size_t, 2>{});
  }
  for (size_t at = 0; at < count; ++at) {
    if (slots[at]) continue;
    walked_.assign(count + 1, {});
    all.walk(*graph_, items[at], [&](const Counted user, uint32_t first) {
      const uint16_t* places = places_.data();
      for (uint32_t block = 0; block < user.size; block += 64) {
        uint64_t wanted = 0;
        for (uint32_t k = std::min(64u, user.size - block); k-- > 0;)
          wanted = 2 * wanted + (places[user.items[block + k]] != 0);
        for (; wanted; wanted &= wanted - 1) {
          const uint32_t second = block + __builtin_ctzll(wanted);
          walked_[places[user.items[second]]].add(user.terms(first, second));
        }
      }
    });
    if (at < rows) std::copy_n(&walked_[1], count, sums + at * count);
    for (size_t row = 0; row < rows; ++row) {
      const PairSums& cell = walked_[row + 1];
      sums[row * count + at] = {cell.raters, cell.liking, cell.before, cell.after};
    }
  }

  const Counted own = all.counted(*graph_, left_out_);
  size_t shared = 0;
  for (uint32_t at = 0; at < own.size; ++at) {
    if (places_[own.items[at]]) slots[shared++] = at;
  }
  for (size_t first = 0; first < shared; ++first) {
    const size_t row = places_[own.items[slots[first]]] - 1;
    for (size_t second = 0; row < rows && second < shared; ++second) {
      const size_t column = places_[own.items[slots[second]]] - 1;
      sums[row * count + column].add(own.terms(slots[first], slots[second]), -1);
    }
  }
  for (uint32_t item : items) places_[item] = 0;
  return sums;
}

}  // namespace igmc

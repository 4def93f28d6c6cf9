// The bipartite rating graph: a CSR for each side, and an overlay of edited rows.
#pragma once

#include <array>

#include "support.hpp"

namespace igmc {

constexpr int kUser = 0, kItem = 1;  // sides; 1 - side is the opposite one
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
};

struct Csr {
  Span<int64_t> offsets;
  Span<uint32_t> nodes;
  Span<uint8_t> relations;
  Span<int16_t> scores;
};

// Fills `sides`, whose arrays have one offset more than keys and one entry for each edge.
void sort_into_rows(const Edges& edges, BySide<Keys> keys, BySide<Csr> sides);

constexpr uint32_t kDenseWindow = 64;  // the most cells that one load reads

// Lookup tables for the heaviest users. A cell holds relation + 1, or 0 for no rating.
struct DenseRows {
  Span<const uint32_t> users;
  Span<const uint32_t> columns;  // of each item; popular items share cache lines
  Span<const uint8_t> cells;     // [users, items + 1], the last column empty; then a spare window
};

struct Row {
  const uint32_t* nodes = nullptr;
  const uint8_t* relations = nullptr;
  const int16_t* scores = nullptr;
  const uint8_t* dense = nullptr;
  uint32_t size = 0;
};

struct Moments {
  int64_t count = 0, sum = 0, squares = 0;

  void add(int64_t score, int times = 1) {
    count += times;
    sum += times * score;
    squares += times * score * score;
  }
};

class Graph {
 public:
  // Checks the arrays and reads them in place: they must outlive the graph and those made from it.
  Graph(BySide<Keys> keys, BySide<Csr> sides, DenseRows dense);

  // A graph with more nodes, and with ratings added, replaced or taken out; a pair's last edit
  // wins. Only the rows that change are copied.
  Graph edited(BySide<Keys> new_keys, const Edges& edits) const;

  size_t size(int side) const { return rows_[side].size(); }
  const Row& row(int side, uint32_t node) const { return rows_[side][node]; }
  uint64_t key(int side, uint32_t node) const { return keys_[side][node]; }
  const Moments& moments(int side, uint32_t node) const { return moments_[side][node]; }

  // Whether an edit brought the node.
  bool is_newcomer(int side, uint32_t node) const { return node >= established_[side]; }

  uint32_t column(uint32_t item) const {
    return item < columns_.size ? columns_[item] : static_cast<uint32_t>(columns_.size);
  }

  // Where `neighbour` stands in the row of `node`, or the row's size.
  uint32_t find(int side, uint32_t node, uint32_t neighbour) const;

 private:
  struct EditedRow {
    std::vector<uint32_t> nodes;
    std::vector<uint8_t> relations;
    std::vector<int16_t> scores;
  };

  bool precedes(int side, uint32_t a, uint32_t b) const {
    return keys_[side][a] != keys_[side][b] ? keys_[side][a] < keys_[side][b] : a < b;
  }
  void set_row(int side, uint32_t node, Row row);
  void edit_rows(int side, const Edges& edits);

  BySide<std::vector<uint64_t>> keys_;
  BySide<std::vector<Row>> rows_;
  BySide<std::vector<Moments>> moments_;
  BySide<size_t> established_;
  Span<const uint32_t> columns_;
  std::vector<std::shared_ptr<const std::vector<EditedRow>>> overlays_;
};

}  // namespace igmc

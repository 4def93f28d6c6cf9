// The bipartite rating graph. It never changes: an edit gives another, which shares the rest.
#pragma once

#include "graph/dense.hpp"
#include "graph/rows.hpp"

namespace igmc {

struct Row {
  const uint32_t* nodes = nullptr;
  const uint8_t* relations = nullptr;
  const int16_t* scores = nullptr;
  const uint8_t* dense = nullptr;
  uint32_t size = 0;
};

// The rest of a row's entries, as in Csr. Each may be null.
struct Details {
  const double* values = nullptr;
  const double* times = nullptr;
  const uint16_t* turns = nullptr;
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
  Graph(BySide<Keys> keys, BySide<Csr> sides, DenseRows dense,
        BySide<Span<const uint32_t>> newcomers = {});

  // A graph with more nodes, and with ratings added, replaced or taken out; a pair's last edit
  // wins. Only the rows that change are copied, with their pages of the node table.
  Graph edited(BySide<Keys> new_keys, const Edges& edits) const;

  size_t size(int side) const { return sizes_[side]; }
  const Row& row(int side, uint32_t node) const { return page(side, node).rows[node % kPage]; }
  uint64_t key(int side, uint32_t node) const { return page(side, node).keys[node % kPage]; }
  const Details& details(int side, uint32_t node) const {
    return page(side, node).details[node % kPage];
  }
  const Moments& moments(int side, uint32_t node) const {
    return page(side, node).moments[node % kPage];
  }

  // Whether its first rating came after training.
  bool is_newcomer(int side, uint32_t node) const {
    return page(side, node).is_newcomer[node % kPage];
  }

  uint32_t column(uint32_t item) const {
    return item < columns_.size ? columns_[item] : static_cast<uint32_t>(columns_.size);
  }

  bool has_half_cells() const { return has_half_cells_; }

  // Where `neighbour` stands in the row of `node`, or the row's size.
  uint32_t find(int side, uint32_t node, uint32_t neighbour) const;

  bool precedes(int side, uint32_t a, uint32_t b) const {
    return key(side, a) != key(side, b) ? key(side, a) < key(side, b) : a < b;
  }

  // The nodes whose rows may differ from those in a graph that was edited from the same one.
  std::vector<uint32_t> differences(int side, const Graph& relative) const;

 private:
  static constexpr uint32_t kPage = 256;

  struct EditedRow;
  struct Page {
    Row rows[kPage];
    uint64_t keys[kPage] = {};
    Moments moments[kPage];
    Details details[kPage];
    bool is_newcomer[kPage] = {};
    std::shared_ptr<const EditedRow> owners[kPage];
  };

  const Page& page(int side, uint32_t node) const { return *pages_[side][node / kPage]; }
  Page& own_page(int side, uint32_t node);
  void add_nodes(int side, Keys keys);
  void set_row(int side, uint32_t node, Row row, Details details);
  void edit_rows(int side, const Edges& edits);

  BySide<std::vector<std::shared_ptr<Page>>> pages_;
  BySide<size_t> sizes_{};
  Span<const uint32_t> columns_;
  bool has_half_cells_;
};

}  // namespace igmc

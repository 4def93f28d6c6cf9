// Sums that serve a graph and all that are edited from it. They follow whichever graph asks, at the
// cost of the rows that differ.
#pragma once

#include <cstdlib>
#include <functional>
#include <optional>
#include <shared_mutex>

#include "graph/graph.hpp"

namespace igmc {

class Follower {
 public:
  virtual ~Follower() = default;

  // Calls `work`, within which any threads may read the sums of `graph`.
  void use(const Graph& graph, const std::function<void()>& work);

 protected:
  virtual void start(const Graph& graph) = 0;
  // `users` are those whose rows may differ. Either graph may lack some of them.
  virtual void follow(const Graph& last, const Graph& graph,
                      const std::vector<uint32_t>& users) = 0;

 private:
  void catch_up(const Graph& graph);

  std::shared_mutex mutex_;
  std::optional<Graph> graph_;  // the one that the sums describe
};

// Up to `count` items with at least `fewest` raters, the most rated first.
std::vector<uint32_t> most_rated(const Graph& graph, size_t count, uint32_t fewest);

// Zeros in one block, so that the system gives its pages only when they are used, and gets them
// back.
class Table {
 public:
  void reset(size_t bytes);
  template <class Cell>
  Cell* cells() const {
    return static_cast<Cell*>(block_.get());
  }

 private:
  std::unique_ptr<void, void (*)(void*)> block_{nullptr, std::free};
};

}  // namespace igmc

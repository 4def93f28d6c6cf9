#include "graph/follower.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

namespace igmc {

void Follower::use(const Graph& graph, const std::function<void()>& work) {
  const auto work_beside_others = [&] {
    std::shared_lock lock(mutex_);
    const bool is_current = graph_ && graph.differences(kUser, *graph_).empty();
    if (is_current) work();
    return is_current;
  };
  if (work_beside_others()) return;
  std::unique_lock lock(mutex_);
  catch_up(graph);
  lock.unlock();
  if (work_beside_others()) return;
  lock.lock();  // another graph came between, and could do so for ever
  catch_up(graph);
  work();
}

void Follower::catch_up(const Graph& graph) {
  const std::optional<Graph> last = std::exchange(graph_, std::nullopt);  // in case this throws
  const auto users = last ? graph.differences(kUser, *last) : std::vector<uint32_t>{};
  if (!last || users.size() > 16 + graph.size(kUser) / 4) {
    start(graph);
  } else {
    follow(*last, graph, users);
  }
  graph_ = graph;
}

std::vector<uint32_t> most_rated(const Graph& graph, size_t count, uint32_t fewest) {
  const auto raters = [&](uint32_t item) { return graph.row(kItem, item).size; };
  std::vector<uint32_t> items;
  for (uint32_t item = 0; item < graph.size(kItem); ++item) {
    if (raters(item) >= fewest) items.push_back(item);
  }
  count = std::min(count, items.size());
  std::partial_sort(items.begin(), items.begin() + count, items.end(),
                    [&](uint32_t a, uint32_t b) { return raters(a) > raters(b); });
  items.resize(count);
  return items;
}

void Table::reset(size_t bytes) {
  block_.reset();
  block_.reset(std::calloc(bytes + 1, 1));
  if (!block_) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // Reads are scattered, and with small pages most would miss the TLB.
  constexpr uintptr_t kHugePage = 2 << 20;
  const auto first = reinterpret_cast<uintptr_t>(block_.get()) / kHugePage * kHugePage + kHugePage;
  if (bytes > 2 * kHugePage)
    madvise(reinterpret_cast<void*>(first), bytes / kHugePage * kHugePage - kHugePage,
            MADV_HUGEPAGE);
#endif
}

}  // namespace igmc

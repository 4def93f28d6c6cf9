#include "extract/extract.hpp"

#include <numeric>
#include <utility>

#include "extract/induce.hpp"
#include "extract/walk.hpp"
#include "guide/guide.hpp"
#include "parallel.hpp"

namespace igmc {

struct Extraction::Workspace {
  Walker walker;
  Guide guide;
  Inducer inducer;
  Neighbourhood chosen;
  std::vector<uint32_t> items;
  std::vector<uint8_t> packed;
  size_t packed_bytes = 0;

  Header cut(const Graph& graph, const ExtractOptions& options, BySide<uint32_t> pair,
             double time) {
    Random random(combine(combine(options.seed, graph.key(kUser, pair[kUser])),
                          graph.key(kItem, pair[kItem])));
    chosen.start(pair);
    switch (options.selection) {
      case Selection::kRandom:
        walker.sample_first_hop(graph, options.bounds, random, chosen);
        walker.sample_outer_hops(graph, options.bounds, random, chosen);
        break;
      case Selection::kGuide:
        guide.choose_first_hop(graph, options.bounds, options.context, time, options.thinned_side,
                               random, chosen);
        walker.sample_outer_hops(graph, options.bounds, random, chosen);
        Guide::describe_the_rest(graph, chosen);
    }
    return inducer.induce(graph, options.bounds.max_edges, chosen);
  }
};

namespace {

constexpr size_t kPairsPerTask = 16;
constexpr size_t kFewestOfAUser = 4;  // so that even one list is shared among the threads

// A workspace that an exception passed through may hold stale marks, and is not put back.
Shelf<Extraction::Workspace> spare_workspaces;

void check(const Graph& graph, const Bounds& bounds, BySide<Span<const uint32_t>> pairs) {
  require(bounds.hops >= 1 && bounds.hops <= kMaxHops, "hops out of range");
  require(bounds.sample_ratio >= 0 && bounds.sample_ratio <= 1, "sample ratio out of range");
  require(pairs[kUser].size == pairs[kItem].size, "users and items differ in length");
  for (int side : {kUser, kItem}) {
    for (uint32_t node : pairs[side]) require(node < graph.size(side), "a pair has no such node");
  }
}

void with_sums(const Graph& graph, Commons& commons, const ExtractOptions& options,
               const std::function<void()>& work) {
  options.selection == Selection::kGuide ? commons.use(graph, work) : work();
}

// Runs of pairs that one thread takes together. With a guide, a run is one user's.
struct Tasks {
  std::vector<size_t> pairs, starts;

  Tasks(Span<const uint32_t> users, bool by_user, size_t threads) : pairs(users.size) {
    std::iota(pairs.begin(), pairs.end(), 0);
    if (by_user) {
      std::stable_sort(pairs.begin(), pairs.end(),
                       [&](size_t a, size_t b) { return users[a] < users[b]; });
    }
    const size_t longest =
        by_user ? std::max(kFewestOfAUser, (users.size + threads - 1) / threads) : kPairsPerTask;
    for (size_t at = 0; at < users.size; ++at) {
      if (at == 0 || at - starts.back() == longest ||
          (by_user && users[pairs[at]] != users[pairs[at - 1]])) {
        starts.push_back(at);
      }
    }
    starts.push_back(users.size);
  }

  size_t size() const { return starts.size() - 1; }
  Span<const size_t> operator[](size_t task) const {
    return {&pairs[starts[task]], starts[task + 1] - starts[task]};
  }
};

}  // namespace

Extraction::Extraction(const Graph& graph, Commons& commons, const ExtractOptions& options,
                       BySide<Span<const uint32_t>> pairs, size_t threads, Span<const double> times)
    : results_(pairs[kUser].size) {
  check(graph, options.bounds, pairs);
  require(times.size == 0 || times.size == results_.size(), "pairs and times differ in length");
  require(threads >= 1 && threads <= kMaxThreads, "threads out of range");
  while (workspaces_.size() < threads) {
    workspaces_.emplace_back(spare_workspaces.take())->packed_bytes = 0;
  }
  const Tasks tasks(pairs[kUser], options.selection == Selection::kGuide, threads);
  const auto cut_task = [&](size_t number, size_t worker) {
    Workspace& space = *workspaces_[worker];
    const auto task = tasks[number];
    space.items.clear();
    for (size_t pair : task) space.items.push_back(pairs[kItem][pair]);
    space.guide.expect(commons, {space.items.data(), task.size});
    for (size_t pair : task) {
      const Header header = space.cut(graph, options, {pairs[kUser][pair], pairs[kItem][pair]},
                                      times.size ? times[pair] : NAN);
      const size_t offset = space.packed_bytes;
      space.packed_bytes += header.bytes();
      space.inducer.pack(header, space.chosen, room(space.packed, space.packed_bytes) + offset);
      results_[pair] = {header, worker, offset};
    }
  };
  with_sums(graph, commons, options, [&] { parallel_for(tasks.size(), threads, cut_task); });
}

Extraction::~Extraction() {
  for (auto& workspace : workspaces_) spare_workspaces.put_back(std::move(workspace));
}

std::shared_ptr<uint8_t> Extraction::hand_over() {
  Workspace& space = *workspaces_[0];
  size_t bytes = 0;
  for (const Result& result : results_) {
    if (result.worker != 0 || result.offset != bytes) return nullptr;
    bytes += result.header.bytes();
  }
  if (2 * bytes <= space.packed.size()) return nullptr;  // a small result must not hold much memory
  std::vector<uint8_t> packed = std::exchange(space.packed, {});
  space.packed.reserve(packed.size());  // untouched, unless the next call comes before it is back
  uint8_t* data = packed.data();
  return {data, [packed = std::move(packed)](uint8_t*) mutable {
            auto spare = spare_workspaces.take();
            if (spare->packed.size() < packed.size()) spare->packed.swap(packed);
            spare_workspaces.put_back(std::move(spare));
          }};
}

void Extraction::copy_to(uint8_t* bytes, const int64_t* offsets) const {
  const size_t parts = workspaces_.size(), count = results_.size();
  parallel_for(parts, parts, [&](size_t part, size_t) {
    for (size_t pair = count * part / parts; pair < count * (part + 1) / parts; ++pair) {
      const Result& result = results_[pair];
      std::memcpy(bytes + offsets[pair], workspaces_[result.worker]->packed.data() + result.offset,
                  result.header.bytes());
    }
  });
}

BySide<std::vector<uint32_t>> subgraph_nodes(const Graph& graph, Commons& commons,
                                             const ExtractOptions& options, BySide<uint32_t> pair) {
  check(graph, options.bounds, {{{&pair[kUser], 1}, {&pair[kItem], 1}}});
  auto space = spare_workspaces.take();
  space->guide.expect(commons, {&pair[kItem], 1});
  with_sums(graph, commons, options, [&] { space->cut(graph, options, pair, NAN); });
  auto nodes = space->chosen.nodes;
  spare_workspaces.put_back(std::move(space));
  return nodes;
}

}  // namespace igmc

#include "lists/lists.hpp"

#include <algorithm>
#include <cmath>

#include "parallel.hpp"

namespace igmc {
namespace {

constexpr float kAversionPrior = 0.5f;

// The mean, unless a long tail drags that far below the hits.
float raters_of_a_known_item(Span<const ItemSums> items) {
  int64_t total = 0, rated = 0, most = 0;
  for (const ItemSums& item : items) {
    total += item.raters, rated += item.raters > 0, most = std::max(most, item.raters);
  }
  return 1.15f * std::max(total / (rated + 1e-6f), std::sqrt(static_cast<float>(most)));
}

struct Workspace {
  Examiner examiner;
  std::vector<float> promise;
  std::vector<Signals> signals;

  void choose(const Graph& graph, const Offer& offer, std::vector<uint32_t>& items) {
    promise = examiner.promise();
    for (uint32_t item : offer.excluded) promise[item] = -1;
    for (size_t item = 0; offer.novelty != 0 && item < promise.size(); ++item) {
      promise[item] *= std::pow(examiner.item_sums()[item].raters + 1.0f, -offer.novelty);
    }
    most_promising(graph, promise, offer.count, items);
    for (uint32_t item : items) promise[item] = -1;
    for (uint32_t item : offer.further) {
      if (promise[item] >= 0) items.push_back(item), promise[item] = -1;
    }
  }

  void fill(const Graph& graph, const Offer& offer, Candidates& out) {
    choose(graph, offer, out.items);
    examiner.examine({out.items.data(), out.items.size()}, signals);
    const float known = raters_of_a_known_item(examiner.item_sums());
    for (const Signals& one : signals) {
      const float raters = one.moments.count;
      out.obscurity.push_back(raters ? std::max(0.0f, std::log(known / (raters + 1))) : 0);
      out.aversion.push_back(one.disliked / (one.disliked + one.welcome + kAversionPrior));
      out.raters.push_back(one.moments.count);
      out.reasons.insert(out.reasons.end(), one.reasons, one.reasons + kReasons);
    }
    out.inputs.resize(signals.size() * list_input_names().size());
    write_list_inputs(examiner, signals, out.inputs.data());
  }
};

// A workspace that an exception passed through may hold stale marks, and is not put back.
Shelf<Workspace> spare_workspaces;

void check_items(const Graph& graph, Span<const uint32_t> items) {
  for (uint32_t item : items) require(item < graph.size(kItem), "no such item");
}

void check(const Graph& graph, const Query& query) {
  require(query.owner == kNobody || query.owner < graph.size(kUser), "no such user");
  check_items(graph, query.items);
  std::vector<uint32_t> sorted(query.items.begin(), query.items.end());
  std::sort(sorted.begin(), sorted.end());
  require(std::adjacent_find(sorted.begin(), sorted.end()) == sorted.end(),
          "a history holds an item twice");
}

}  // namespace

std::vector<Candidates> find_candidates(const Graph& graph, Together& together,
                                        const Reading& reading, const std::vector<Query>& queries,
                                        const Offer& offer, size_t threads) {
  require(threads >= 1 && threads <= kMaxThreads, "threads out of range");
  require(reading.time_spread > 0, "the spread of times must be positive");
  require(std::abs(offer.novelty) <= 4, "novelty out of range");
  check_items(graph, offer.excluded);
  check_items(graph, offer.further);
  std::vector<Candidates> found(queries.size());
  together.use(graph, [&] {
    parallel_for(queries.size(), threads, [&](size_t at, size_t) {
      check(graph, queries[at]);
      auto space = spare_workspaces.take();
      space->examiner.open(graph, together, reading, queries[at],
                           queries.size() == 1 ? threads : 1);
      space->fill(graph, offer, found[at]);
      spare_workspaces.put_back(std::move(space));
    });
  });
  return found;
}

std::vector<float> item_likeness(const Graph& graph, Together& together, uint32_t item) {
  check_items(graph, {&item, 1});
  std::vector<float> likeness(graph.size(kItem));
  together.use(graph, [&] {
    Together::Reader reader;
    reader.open(together, graph, kNobody);
    const auto sums = reader.with_every_item(item);
    for (size_t other = 0; other < likeness.size(); ++other) {
      likeness[other] = mean_cosine(sums[other], reader.items()[item], reader.items()[other]);
    }
  });
  return likeness;
}

}  // namespace igmc

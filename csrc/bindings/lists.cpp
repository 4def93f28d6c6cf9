#include "lists/lists.hpp"

#include "bindings/arrays.hpp"

namespace igmc {
namespace {

// The sums of one graph and of those edited from it, and the arrays that they read in place.
struct Lists {
  Together together;
  Reading reading;
  py::object arrays;

  Lists(const HeldGraph& held, const Array<float>& liking, const Array<float>& interest,
        std::optional<double> time_spread, uint32_t kept_items)
      : together(ByScore(view(liking)), time_spread.has_value(), kept_items),
        reading{ByScore(view(interest)), time_spread.value_or(1)},
        arrays(held.arrays) {}

  const Graph& related(const HeldGraph& held) const {
    require(held.arrays.is(arrays), "these sums belong to another graph");
    return held.graph;
  }
};

// Owners (-1 for none) and offsets, then the items, scores and times of all the histories.
using QueryArrays =
    std::tuple<Array<int32_t>, Array<int64_t>, Array<int32_t>, Array<int16_t>, Array<double>>;

std::vector<Query> to_queries(const QueryArrays& arrays) {
  const auto& [owners, offsets, items, scores, times] = arrays;
  require(offsets.size() == owners.size() + 1 && scores.size() == items.size() &&
              times.size() == items.size(),
          "history arrays differ in length");
  std::vector<Query> queries;
  for (py::ssize_t at = 0; at < owners.size(); ++at) {
    const int64_t begin = offsets.at(at), end = offsets.at(at + 1);
    require(0 <= begin && begin <= end && end <= items.size(), "a history is out of bounds");
    const size_t size = end - begin;
    queries.push_back({view_ids(owners)[at],
                       {view_ids(items).data + begin, size},
                       {scores.data() + begin, size},
                       {times.data() + begin, size}});
  }
  return queries;
}

template <class Out, class T>
Array<Out> joined(const std::vector<Candidates>& all, std::vector<T> Candidates::* part) {
  size_t size = 0;
  for (const Candidates& one : all) size += (one.*part).size();
  Array<Out> out(size);
  Out* next = out.mutable_data();
  for (const Candidates& one : all) next = std::copy((one.*part).begin(), (one.*part).end(), next);
  return out;
}

py::tuple candidates(Lists& lists, const HeldGraph& held, const QueryArrays& histories,
                     size_t count, float novelty, const Array<int32_t>& excluded,
                     const Array<int32_t>& further, size_t threads) {
  const Graph& graph = lists.related(held);
  const auto queries = to_queries(histories);
  const Offer offer{count, novelty, view_ids(excluded), view_ids(further)};
  const auto found = [&] {
    py::gil_scoped_release release;
    return find_candidates(graph, lists.together, lists.reading, queries, offer, threads);
  }();
  std::vector<int64_t> counts;
  for (const Candidates& one : found) counts.push_back(one.items.size());
  return py::make_tuple(
      to_array(std::move(counts)), joined<int32_t>(found, &Candidates::items),
      joined<int64_t>(found, &Candidates::raters), joined<float>(found, &Candidates::obscurity),
      joined<float>(found, &Candidates::aversion), joined<int32_t>(found, &Candidates::reasons),
      joined<float>(found, &Candidates::inputs));
}

Array<float> likeness(Lists& lists, const HeldGraph& held, uint32_t item) {
  const Graph& graph = lists.related(held);
  return to_array([&] {
    py::gil_scoped_release release;
    return item_likeness(graph, lists.together, item);
  }());
}

}  // namespace

void bind_lists(py::module_& module) {
  module.attr("LIST_INPUTS") = py::tuple(py::cast(list_input_names()));
  module.attr("SHORTLIST") = kShortlist;
  module.attr("KEPT_ITEMS") = kKeptItems;
  module.attr("REASONS") = kReasons;
  module.attr("SCORE_STEPS") = ByScore::kSteps;
  py::class_<Lists>(module, "Lists")
      .def(py::init<const HeldGraph&, const Array<float>&, const Array<float>&,
                    std::optional<double>, uint32_t>(),
           "graph"_a, "liking"_a, "interest"_a, "time_spread"_a, "kept_items"_a)
      .def("candidates", candidates, "graph"_a, "histories"_a, "count"_a, "novelty"_a, "excluded"_a,
           "further"_a, "threads"_a)
      .def("likeness", likeness, "graph"_a, "item"_a);
}

}  // namespace igmc

#include "bindings/arrays.hpp"
#include "random.hpp"

namespace igmc {
namespace {

using igmc::view;

using CsrArrays = std::tuple<Array<int64_t>, Array<uint32_t>, Array<uint8_t>, Array<int16_t>,
                             Array<double>, Array<double>, Array<uint16_t>>;
using EdgeArrays = std::tuple<Array<int32_t>, Array<int32_t>, Array<uint8_t>, Array<int16_t>,
                              Array<double>, Array<double>>;
using NodeArrays = std::pair<Array<int32_t>, Array<int32_t>>;
using DenseArrays = std::tuple<Array<int32_t>, Array<int32_t>, Array<uint8_t>, bool>;
using KeyArrays = std::pair<Array<uint64_t>, Array<uint64_t>>;
using SideArrays = std::pair<CsrArrays, CsrArrays>;

BySide<Keys> view(const KeyArrays& keys) { return {view(keys.first), view(keys.second)}; }

BySide<Csr> view(const SideArrays& sides) {
  const auto csr = [](const auto&... arrays) { return Csr{span(arrays)...}; };
  return {std::apply(csr, sides.first), std::apply(csr, sides.second)};
}

Edges view(const EdgeArrays& edges) {
  const auto& [users, items, relations, scores, values, times] = edges;
  return {
      {view_ids(users), view_ids(items)}, view(relations), view(scores), view(values), view(times)};
}

DenseRows view(const DenseArrays& dense) {
  const auto& [users, columns, cells, halves] = dense;
  return {view_ids(users), view_ids(columns), view(cells), halves};
}

Array<uint64_t> hash_ids(const Array<uint8_t>& text, const Array<int32_t>& offsets) {
  const auto ends = view(offsets);
  std::vector<uint64_t> keys;
  for (size_t at = 1; at < ends.size; ++at) {
    require(0 <= ends[at - 1] && ends[at - 1] <= ends[at] && ends[at] <= text.size(),
            "an id lies outside its buffer");
    keys.push_back(hash_text({text.data() + ends[at - 1], size_t(ends[at] - ends[at - 1])}));
  }
  return to_array(std::move(keys));
}

SideArrays build_rows(const KeyArrays& keys, const EdgeArrays& edges, size_t threads) {
  const py::ssize_t count = std::get<2>(edges).size(), values = std::get<4>(edges).size(),
                    times = std::get<5>(edges).size();
  const auto allocate = [&](const Array<uint64_t>& side, bool of_users) {
    return CsrArrays{Array<int64_t>(side.size() + 1),
                     Array<uint32_t>(count),
                     Array<uint8_t>(count),
                     Array<int16_t>(count),
                     Array<double>(of_users * values),
                     Array<double>(times),
                     Array<uint16_t>(of_users * times)};
  };
  SideArrays sides{allocate(keys.first, true), allocate(keys.second, false)};
  {
    py::gil_scoped_release release;
    sort_into_rows(view(edges), view(keys), view(sides), threads);
  }
  return sides;
}

// `sides` must be as build_rows made them.
void fill_dense_rows(const SideArrays& sides, const DenseArrays& dense) {
  py::gil_scoped_release release;
  view(dense).fill(view(sides)[kUser], span(std::get<2>(dense)).data);
}

HeldGraph make_graph(const KeyArrays& keys, const SideArrays& sides, const DenseArrays& dense,
                     std::optional<uint16_t> shared_items, const NodeArrays& newcomers) {
  return {Graph(view(keys), view(sides), view(dense),
                {view_ids(newcomers.first), view_ids(newcomers.second)}),
          py::make_tuple(sides, dense), std::make_shared<Commons>(shared_items)};
}

Span<const uint32_t> checked(const Graph& graph, int side, const Array<int32_t>& nodes) {
  require(side == kUser || side == kItem, "no such side");
  for (uint32_t node : view_ids(nodes)) require(node < graph.size(side), "no such node");
  return view_ids(nodes);
}

template <class T, class Get>
Array<T> of_each(const Graph& graph, int side, const Array<int32_t>& nodes, Get get) {
  Array<T> found(nodes.size());
  T* next = found.mutable_data();
  for (uint32_t node : checked(graph, side, nodes)) *next++ = get(node);
  return found;
}

// The first `limit` neighbours of each node, one after the other, and how many each has.
py::tuple neighbours(const HeldGraph& held, int side, const Array<int32_t>& nodes, uint32_t limit) {
  std::vector<int32_t> found, counts;
  for (uint32_t node : checked(held.graph, side, nodes)) {
    const Row& row = held.graph.row(side, node);
    found.insert(found.end(), row.nodes,
                 row.nodes + counts.emplace_back(std::min(row.size, limit)));
  }
  return py::make_tuple(to_array(std::move(found)), to_array(std::move(counts)));
}

double entry(const double* column, uint32_t at) { return column ? column[at] : NAN; }

// The values and times of these users' ratings, in the order of `neighbours`.
py::tuple row_details(const HeldGraph& held, const Array<int32_t>& users) {
  const Graph& graph = held.graph;
  py::ssize_t count = 0;
  for (uint32_t user : checked(graph, kUser, users)) count += graph.row(kUser, user).size;
  Array<double> values(count), times(count);
  double *value = values.mutable_data(), *time = times.mutable_data();
  for (uint32_t user : view_ids(users)) {
    const Details& details = graph.details(kUser, user);
    for (uint32_t at = 0; at < graph.row(kUser, user).size; ++at) {
      *value++ = entry(details.values, at);
      *time++ = entry(details.times, at);
    }
  }
  return py::make_tuple(values, times);
}

// The value and time of each pair, NaN where it has none.
py::tuple pair_details(const HeldGraph& held, const Array<int32_t>& users,
                       const Array<int32_t>& items) {
  const Graph& graph = held.graph;
  require(users.size() == items.size(), "users and items differ in length");
  const auto raters = checked(graph, kUser, users), rated = checked(graph, kItem, items);
  Array<double> values(users.size()), times(users.size());
  double *value = values.mutable_data(), *time = times.mutable_data();
  for (size_t pair = 0; pair < raters.size; ++pair) {
    const uint32_t user = raters[pair], at = graph.find(kUser, user, rated[pair]);
    const Details own = at < graph.row(kUser, user).size ? graph.details(kUser, user) : Details{};
    value[pair] = entry(own.values, at), time[pair] = entry(own.times, at);
  }
  return py::make_tuple(values, times);
}

Array<int64_t> degrees(const HeldGraph& held, int side, const Array<int32_t>& nodes) {
  return of_each<int64_t>(held.graph, side, nodes,
                          [&](uint32_t node) { return held.graph.row(side, node).size; });
}

Array<bool> are_newcomers(const HeldGraph& held, int side, const Array<int32_t>& nodes) {
  return of_each<bool>(held.graph, side, nodes,
                       [&](uint32_t node) { return held.graph.is_newcomer(side, node); });
}

}  // namespace

void bind_graph(py::module_& module) {
  module.attr("SCORE_UNIT") = kScoreUnit;
  module.attr("DENSE_WINDOW") = kDenseWindow;
  module.attr("NO_RATING") = kNoRating;
  module.def("hash_ids", hash_ids, "text"_a, "offsets"_a);
  module.def("build_rows", build_rows, "keys"_a, "edges"_a, "threads"_a);
  module.def("fill_dense_rows", fill_dense_rows, "sides"_a, "dense"_a);
  py::class_<HeldGraph>(module, "Graph")
      .def(py::init(&make_graph), "keys"_a, "sides"_a, "dense"_a, "shared_items"_a, "newcomers"_a)
      .def(
          "edited",
          [](const HeldGraph& held, const KeyArrays& new_keys, const EdgeArrays& edits) {
            return HeldGraph{held.graph.edited(view(new_keys), view(edits)), held.arrays,
                             held.commons};
          },
          "new_keys"_a, "edits"_a)
      .def("neighbours", neighbours, "side"_a, "nodes"_a, "limit"_a)
      .def("row_details", row_details, "users"_a)
      .def("pair_details", pair_details, "users"_a, "items"_a)
      .def("degrees", degrees, "side"_a, "nodes"_a)
      .def("are_newcomers", are_newcomers, "side"_a, "nodes"_a);
}

}  // namespace igmc

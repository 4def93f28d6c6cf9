#include "bindings/arrays.hpp"
#include "random.hpp"

namespace igmc {
namespace {

using igmc::view;

using CsrArrays = std::tuple<Array<int64_t>, Array<uint32_t>, Array<uint8_t>, Array<int16_t>>;
using EdgeArrays = std::tuple<Array<int32_t>, Array<int32_t>, Array<uint8_t>, Array<int16_t>>;
using DenseArrays = std::tuple<Array<int32_t>, Array<int32_t>, Array<uint8_t>>;
using KeyArrays = std::pair<Array<uint64_t>, Array<uint64_t>>;
using SideArrays = std::pair<CsrArrays, CsrArrays>;

BySide<Keys> view(const KeyArrays& keys) { return {view(keys.first), view(keys.second)}; }

BySide<Csr> view(const SideArrays& sides) {
  const auto csr = [](const auto&... arrays) { return Csr{span(arrays)...}; };
  return {std::apply(csr, sides.first), std::apply(csr, sides.second)};
}

Edges view(const EdgeArrays& edges) {
  const auto& [users, items, relations, scores] = edges;
  return {{view_ids(users), view_ids(items)}, view(relations), view(scores)};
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

SideArrays build_rows(const KeyArrays& keys, const EdgeArrays& edges) {
  const py::ssize_t count = std::get<2>(edges).size();
  const auto allocate = [&](const Array<uint64_t>& side) {
    return CsrArrays{Array<int64_t>(side.size() + 1), Array<uint32_t>(count), Array<uint8_t>(count),
                     Array<int16_t>(count)};
  };
  SideArrays sides{allocate(keys.first), allocate(keys.second)};
  {
    py::gil_scoped_release release;
    sort_into_rows(view(edges), view(keys), view(sides));
  }
  return sides;
}

HeldGraph make_graph(const KeyArrays& keys, const SideArrays& sides, const DenseArrays& dense) {
  const auto& [users, columns, cells] = dense;
  return {Graph(view(keys), view(sides), {view_ids(users), view_ids(columns), view(cells)}),
          py::make_tuple(sides, dense)};
}

// The first `limit` neighbours of each node, one after the other, and how many each has.
py::tuple neighbours(const HeldGraph& held, int side, const Array<int32_t>& nodes, uint32_t limit) {
  require(side == kUser || side == kItem, "no such side");
  std::vector<int32_t> found, counts;
  for (uint32_t node : view_ids(nodes)) {
    require(node < held.graph.size(side), "no such node");
    const Row& row = held.graph.row(side, node);
    found.insert(found.end(), row.nodes,
                 row.nodes + counts.emplace_back(std::min(row.size, limit)));
  }
  return py::make_tuple(to_array(std::move(found)), to_array(std::move(counts)));
}

Array<int64_t> degrees(const HeldGraph& held, int side) {
  require(side == kUser || side == kItem, "no such side");
  std::vector<int64_t> counts(held.graph.size(side));
  for (uint32_t node = 0; node < counts.size(); ++node)
    counts[node] = held.graph.row(side, node).size;
  return to_array(std::move(counts));
}

}  // namespace

void bind_graph(py::module_& module) {
  module.attr("SCORE_UNIT") = kScoreUnit;
  module.attr("DENSE_WINDOW") = kDenseWindow;
  module.attr("NO_RATING") = kNoRating;
  module.def("hash_ids", hash_ids, "text"_a, "offsets"_a);
  module.def("build_rows", build_rows, "keys"_a, "edges"_a);
  py::class_<HeldGraph>(module, "Graph")
      .def(py::init(&make_graph), "keys"_a, "sides"_a, "dense"_a)
      .def(
          "edited",
          [](const HeldGraph& held, const KeyArrays& new_keys, const EdgeArrays& edits) {
            return HeldGraph{held.graph.edited(view(new_keys), view(edits)), held.arrays};
          },
          "new_keys"_a, "edits"_a)
      .def("neighbours", neighbours, "side"_a, "nodes"_a, "limit"_a)
      .def("degrees", degrees, "side"_a);
}

}  // namespace igmc

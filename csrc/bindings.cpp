// The Python face of the extension: flat arrays in and out, with the GIL released for the work.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "extract/extract.hpp"
#include "extract/unpack.hpp"
#include "guide/guide.hpp"
#include "random.hpp"
#include "rgcn/rgcn.hpp"
#include "simd.hpp"

namespace py = pybind11;
using namespace py::literals;

namespace igmc {
namespace {

template <class T>
using Array = py::array_t<T, py::array::c_style>;

template <class T>
Span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

// NumPy's dense ids are signed. A negative one becomes huge here, and fails the range checks.
Span<const uint32_t> view_ids(const Array<int32_t>& ids) {
  return {reinterpret_cast<const uint32_t*>(ids.data()), static_cast<size_t>(ids.size())};
}

// Writable in type only, where the array is not ours: it may lie in read-only shared memory.
template <class T>
Span<T> span(const Array<T>& array) {
  return {const_cast<T*>(array.data()), static_cast<size_t>(array.size())};
}

template <class T>
Array<T> to_array(std::vector<T>&& values) {
  auto* owned = new std::vector<T>(std::move(values));
  py::capsule owner(owned, [](void* vector) { delete static_cast<std::vector<T>*>(vector); });
  return Array<T>(owned->size(), owned->data(), owner);
}

using CsrArrays = std::tuple<Array<int64_t>, Array<uint32_t>, Array<uint8_t>, Array<int16_t>>;
using EdgeArrays = std::tuple<Array<int32_t>, Array<int32_t>, Array<uint8_t>, Array<int16_t>>;
using DenseArrays = std::tuple<Array<int32_t>, Array<int32_t>, Array<uint8_t>>;
using KeyArrays = std::pair<Array<uint64_t>, Array<uint64_t>>;
using SideArrays = std::pair<CsrArrays, CsrArrays>;
using ParameterArrays =
    std::tuple<Array<float>, Array<float>, Array<float>, Array<float>, Array<float>>;
using ShapeTuple = std::tuple<uint32_t, uint32_t, uint32_t>;

BySide<Keys> view(const KeyArrays& keys) { return {view(keys.first), view(keys.second)}; }

BySide<Csr> view(const SideArrays& sides) {
  const auto csr = [](const auto&... arrays) { return Csr{span(arrays)...}; };
  return {std::apply(csr, sides.first), std::apply(csr, sides.second)};
}

Edges view(const EdgeArrays& edges) {
  const auto& [users, items, relations, scores] = edges;
  return {{view_ids(users), view_ids(items)}, view(relations), view(scores)};
}

Shape to_shape(const ShapeTuple& shape) {
  return {std::get<0>(shape), std::get<1>(shape), std::get<2>(shape)};
}

// A graph, and the arrays that it reads in place.
struct HeldGraph {
  Graph graph;
  py::object arrays;
};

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

py::tuple extract(const HeldGraph& held, const ExtractOptions& options, const Array<int32_t>& users,
                  const Array<int32_t>& items, size_t threads) {
  std::optional<Extraction> extraction;
  {
    py::gil_scoped_release release;
    extraction.emplace(held.graph, options,
                       BySide<Span<const uint32_t>>{view_ids(users), view_ids(items)}, threads);
  }
  const size_t count = users.size();
  Array<int64_t> offsets(count + 1);
  Array<int32_t> sizes({size_t{3}, count});
  const auto offset = span(offsets);
  const auto size = span(sizes);
  offset[0] = 0;
  for (size_t pair = 0; pair < count; ++pair) {
    const Header& header = extraction->header(pair);
    offset[pair + 1] = offset[pair] + header.bytes();
    size[pair] = header.users;
    size[count + pair] = header.items;
    size[2 * count + pair] = header.edges;
  }
  Array<uint8_t> bytes(offset[count]);
  {
    py::gil_scoped_release release;
    extraction->copy_to(span(bytes).data, offset.data);
  }
  return py::make_tuple(bytes, offsets, sizes);
}

py::tuple unpack(const Array<uint8_t>& bytes, const Array<int64_t>& offsets,
                 const ShapeTuple& shape, double dropout, const Array<uint64_t>& seeds) {
  JoinedBatch joined = [&] {
    py::gil_scoped_release release;
    return JoinedBatch({view(bytes), view(offsets)}, to_shape(shape), {dropout, view(seeds)});
  }();
  return py::make_tuple(to_array(std::move(joined.first_nodes)),
                        to_array(std::move(joined.first_edges)), to_array(std::move(joined.labels)),
                        to_array(std::move(joined.inputs)), to_array(std::move(joined.ends)),
                        to_array(std::move(joined.relations)));
}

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

void bind_extraction(py::module_& module) {
  module.attr("GUIDED_INPUTS") = kGuidedInputs;
  module.attr("ESTIMATE_INPUT") = kEstimateInput;
  module.attr("MAX_HOPS") = kMaxHops;
  py::class_<ExtractOptions>(module, "ExtractOptions")
      .def(py::init([](uint32_t hops, double sample_ratio,
                       std::optional<uint32_t> max_nodes_per_hop, std::optional<uint32_t> max_edges,
                       bool guided, uint64_t seed, std::optional<int> thinned_side) {
             const Bounds bounds{hops, sample_ratio, max_nodes_per_hop.value_or(UINT32_MAX),
                                 max_edges.value_or(UINT32_MAX)};
             return ExtractOptions{bounds, guided, seed, thinned_side.value_or(-1)};
           }),
           "hops"_a, "sample_ratio"_a, "max_nodes_per_hop"_a, "max_edges"_a, "guided"_a, "seed"_a,
           "thinned_side"_a);
  module.def("extract", extract, "graph"_a, "options"_a, "users"_a, "items"_a, "threads"_a);
  module.def(
      "subgraph_nodes",
      [](const HeldGraph& held, const ExtractOptions& options, uint32_t user, uint32_t item) {
        return subgraph_nodes(held.graph, options, {user, item});
      },
      "graph"_a, "options"_a, "user"_a, "item"_a);
  module.def("unpack", unpack, "bytes"_a, "offsets"_a, "shape"_a, "dropout"_a, "seeds"_a);
}

void bind_kernel(py::module_& module) {
  module.attr("WIDTH") = kWidth;
  module.attr("BASES") = kBases;
  module.attr("MAX_KERNEL_LABELS") = kMaxKernelLabels;
  py::class_<Pass>(module, "Pass")
      .def(py::init([](const ShapeTuple& shape, uint32_t layers, bool normalise,
                       const ParameterArrays& parameters, size_t threads) {
             const auto gather = [](const auto&... all) {
               return Parameters<const float>{view(all)...};
             };
             return std::make_unique<Pass>(Architecture{to_shape(shape), layers, normalise},
                                           std::apply(gather, parameters), threads);
           }),
           "shape"_a, "layers"_a, "normalise"_a, "parameters"_a, "threads"_a)
      .def(
          "forward",
          [](Pass& pass, const Array<uint8_t>& bytes, const Array<int64_t>& offsets, double dropout,
             const Array<uint64_t>& seeds, bool remember) {
            const PackedBatch batch{view(bytes), view(offsets)};
            Array<float> readout({batch.size(), pass.readout_width()});
            {
              py::gil_scoped_release release;
              pass.forward(batch, {dropout, view(seeds)}, remember, span(readout));
            }
            return readout;
          },
          "bytes"_a, "offsets"_a, "dropout"_a, "seeds"_a, "remember"_a)
      .def(
          "backward",
          [](Pass& pass, const Array<float>& d_readout, const ParameterArrays& like) {
            const auto allocate = [](const auto&... all) {
              return ParameterArrays{Array<float>(all.request().shape)...};
            };
            const auto gather = [](const auto&... all) { return Parameters<float>{span(all)...}; };
            ParameterArrays gradients = std::apply(allocate, like);
            {
              py::gil_scoped_release release;
              pass.backward(view(d_readout), std::apply(gather, gradients));
            }
            return gradients;
          },
          "d_readout"_a, "like"_a);
}

}  // namespace
}  // namespace igmc

PYBIND11_MODULE(_core, module) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const igmc::Error& error) {
      py::set_error(py::module_::import("igmc.errors").attr("IgmcError"), error.what());
    }
  });
  module.def("instruction_sets", igmc::instruction_sets);
  module.def("use_instruction_set", igmc::use_instruction_set, "name"_a);
  igmc::bind_graph(module);
  igmc::bind_extraction(module);
  igmc::bind_kernel(module);
}

#include "extract/extract.hpp"

#include <pybind11/native_enum.h>

#include <optional>

#include "bindings/arrays.hpp"
#include "guide/guide.hpp"

namespace igmc {
namespace {

py::tuple extract(const HeldGraph& held, const ExtractOptions& options, const Array<int32_t>& users,
                  const Array<int32_t>& items, const Array<double>& times, size_t threads) {
  std::optional<Extraction> extraction;
  {
    py::gil_scoped_release release;
    extraction.emplace(held.graph, *held.commons, options,
                       BySide<Span<const uint32_t>>{view_ids(users), view_ids(items)}, threads,
                       view(times));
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
  if (auto whole = extraction->hand_over()) {
    using Owner = decltype(whole);
    const py::capsule owner(new Owner(whole), [](void* held) { delete static_cast<Owner*>(held); });
    return py::make_tuple(Array<uint8_t>(offset[count], whole.get(), owner), offsets, sizes);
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

}  // namespace

void bind_extraction(py::module_& module) {
  module.attr("SHARED_INPUTS") = Statistics::kNames;
  // In the order of the roles' labels.
  module.attr("ROLE_INPUTS") =
      py::dict("user"_a = TargetUserInputs::kNames, "item"_a = TargetItemInputs::kNames,
               "rater"_a = RaterInputs::kNames, "anchor"_a = AnchorInputs::kNames);
  module.attr("GUIDE_REACH") = kNearest;
  py::native_enum<Selection>(module, "Selection", "enum.Enum")
      .value("RANDOM", Selection::kRandom)
      .value("GUIDE", Selection::kGuide)
      .finalize();
  module.attr("MAX_HOPS") = kMaxHops;
  py::class_<Traits>(module, "Traits")
      .def(py::init([](const Array<uint64_t>& keys, const Array<float>& rows, size_t width) {
             return Traits(view(keys), view(rows), width);
           }),
           "keys"_a, "rows"_a, "width"_a);
  py::class_<ExtractOptions>(module, "ExtractOptions")
      .def(
          py::init([](uint32_t hops, double sample_ratio, std::optional<uint32_t> max_nodes_per_hop,
                      std::optional<uint32_t> max_edges, Selection selection, uint64_t seed,
                      std::optional<int> thinned_side, std::optional<double> time_spread,
                      const Traits* user_traits, const Traits* item_traits) {
            const Bounds bounds{hops, sample_ratio, max_nodes_per_hop.value_or(UINT32_MAX),
                                max_edges.value_or(UINT32_MAX)};
            return ExtractOptions{bounds,
                                  selection,
                                  seed,
                                  thinned_side.value_or(-1),
                                  {time_spread.value_or(0), {user_traits, item_traits}}};
          }),
          "hops"_a, "sample_ratio"_a, "max_nodes_per_hop"_a, "max_edges"_a, "selection"_a, "seed"_a,
          "thinned_side"_a, "time_spread"_a, "user_traits"_a, "item_traits"_a,
          py::keep_alive<1, 10>(), py::keep_alive<1, 11>());
  module.def("extract", extract, "graph"_a, "options"_a, "users"_a, "items"_a, "times"_a,
             "threads"_a);
  module.def(
      "subgraph_nodes",
      [](const HeldGraph& held, const ExtractOptions& options, uint32_t user, uint32_t item) {
        py::gil_scoped_release release;
        return subgraph_nodes(held.graph, *held.commons, options, {user, item});
      },
      "graph"_a, "options"_a, "user"_a, "item"_a);
  module.def("unpack", unpack, "bytes"_a, "offsets"_a, "shape"_a, "dropout"_a, "seeds"_a);
}

}  // namespace igmc

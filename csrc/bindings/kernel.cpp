#include <optional>

#include "bindings/arrays.hpp"
#include "head/head.hpp"
#include "rgcn/rgcn.hpp"

namespace igmc {
namespace {

// Those of the layers, or of a head.
using ParameterArrays =
    std::tuple<Array<float>, Array<float>, Array<float>, Array<float>, Array<float>>;

template <template <class> class Group>
Group<const float> view_all(const ParameterArrays& arrays) {
  return std::apply([](const auto&... all) { return Group<const float>{view(all)...}; }, arrays);
}

template <template <class> class Group>
Group<float> span_all(const ParameterArrays& arrays) {
  return std::apply([](const auto&... all) { return Group<float>{span(all)...}; }, arrays);
}

ParameterArrays allocate_like(const ParameterArrays& arrays) {
  return std::apply(
      [](const auto&... all) { return ParameterArrays{Array<float>(all.request().shape)...}; },
      arrays);
}

HeadBatch to_batch(const Array<float>& x, const std::optional<Array<float>>& mask) {
  require(x.ndim() == 2, "a head takes a matrix");
  return {static_cast<size_t>(x.shape(0)), view(x), mask ? view(*mask) : Span<const float>{}};
}

py::tuple forward_through_head(const ParameterArrays& weights, const Array<float>& x,
                               const std::optional<Array<float>>& mask, bool remember,
                               size_t threads) {
  const auto parameters = view_all<HeadParameters>(weights);
  const HeadBatch batch = to_batch(x, mask);
  Array<float> outputs({batch.rows, parameters.output_bias.size});
  Array<float> hidden({remember ? batch.rows : 0, parameters.hidden_bias.size});
  {
    py::gil_scoped_release release;
    head_forward(parameters, batch, span(hidden), span(outputs), threads);
  }
  return py::make_tuple(outputs, hidden);
}

py::tuple back_through_head(const ParameterArrays& weights, const Array<float>& x,
                            const std::optional<Array<float>>& mask, const Array<float>& hidden,
                            const Array<float>& d_outputs, bool to_inputs, size_t threads,
                            const std::optional<ParameterArrays>& into) {
  const HeadBatch batch = to_batch(x, mask);
  const ParameterArrays gradients = into ? *into : allocate_like(weights);
  Array<float> d_x({to_inputs ? x.shape(0) : 0, x.shape(1)});
  {
    py::gil_scoped_release release;
    head_backward(view_all<HeadParameters>(weights), batch, view(hidden), view(d_outputs),
                  span_all<HeadParameters>(gradients), span(d_x), threads);
  }
  return py::make_tuple(d_x, gradients);
}

Array<float> make_dropout_mask(const Array<uint64_t>& seeds, size_t width, double rate) {
  Array<float> mask({static_cast<size_t>(seeds.size()), width});
  dropout_mask(view(seeds), rate, span(mask));
  return mask;
}

}  // namespace

void bind_kernel(py::module_& module) {
  module.attr("WIDTH") = kWidth;
  module.attr("BASES") = kBases;
  module.attr("MAX_KERNEL_LABELS") = kMaxKernelLabels;
  py::class_<Pass>(module, "Pass")
      .def(py::init([](const ShapeTuple& shape, uint32_t layers, bool normalise,
                       const ParameterArrays& parameters, size_t threads) {
             return std::make_unique<Pass>(Architecture{to_shape(shape), layers, normalise},
                                           view_all<Parameters>(parameters), threads);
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
          [](Pass& pass, const Array<float>& d_readout, const ParameterArrays& into, float arr) {
            py::gil_scoped_release release;
            return pass.backward(view(d_readout), span_all<Parameters>(into), arr);
          },
          "d_readout"_a, "into"_a.noconvert(), "arr"_a);
  module.def("head_forward", forward_through_head, "weights"_a, "x"_a, "mask"_a, "remember"_a,
             "threads"_a);
  module.def("head_backward", back_through_head, "weights"_a, "x"_a, "mask"_a, "hidden"_a,
             "d_outputs"_a, "to_inputs"_a, "threads"_a, "into"_a.noconvert() = py::none());
  module.def("dropout_mask", make_dropout_mask, "seeds"_a, "width"_a, "rate"_a);
}

}  // namespace igmc

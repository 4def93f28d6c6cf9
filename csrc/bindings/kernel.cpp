#include "bindings/arrays.hpp"
#include "rgcn/rgcn.hpp"

namespace igmc {

using ParameterArrays =
    std::tuple<Array<float>, Array<float>, Array<float>, Array<float>, Array<float>>;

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

}  // namespace igmc

// R-GCN message passing on the CPU. One thread takes one subgraph through every layer.
#pragma once

#include "packed/unpack.hpp"

namespace igmc {

constexpr int kWidth = 32, kBases = 4;
constexpr uint32_t kMaxKernelLabels = 8, kMaxLayers = 16;

// The first layer reads only as many rows of its bases and root as there are labels.
template <class Float>
struct Parameters {
  Span<Float> bases;       // [layers, bases, width, width]
  Span<Float> roots;       // [layers, width, width]
  Span<Float> mix;         // [layers, relations, bases]
  Span<Float> biases;      // [layers, width]
  Span<Float> input_maps;  // [labels, inputs, width]
};

struct Architecture {
  Shape shape;
  uint32_t layers;
  bool normalise;
};

// One batch's way through the layers.
class Pass {
 public:
  Pass(const Architecture& architecture, const Parameters<const float>& parameters, size_t threads);
  ~Pass();

  size_t readout_width() const;

  // Writes each layer's output for the target user, then for the item, then the two's inputs.
  void forward(const PackedBatch& batch, const EdgeDropout& dropout, bool remember,
               Span<float> readout);

  // After a forward that remembered. The sums repeat bit for bit for a given thread count. They
  // include the gradient of `arr` Σ ‖W[r + 1] − W[r]‖², which is returned.
  float backward(Span<const float> d_readout, const Parameters<float>& gradients, float arr = 0);

  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace igmc

// Moves between the module's parameters and the layout in which the layers use them.
#pragma once

#include "rgcn/layer.hpp"

namespace igmc {

// The first layer's input width: the labels, padded to whole vectors.
inline size_t label_width(const Architecture& model) { return model.shape.labels <= 4 ? 4 : 8; }

template <class Float>
void check(const Architecture& model, const Parameters<Float>& parameters) {
  const size_t layers = model.layers;
  require(layers >= 1 && layers <= kMaxLayers && model.shape.labels <= kMaxKernelLabels &&
              model.shape.relations <= UINT8_MAX && model.shape.inputs <= kMaxInputs,
          "the kernel does not cover this model");
  require(
      parameters.bases.size == layers * kBases * kWidth * kWidth &&
          parameters.roots.size == layers * kWidth * kWidth &&
          parameters.mix.size == layers * model.shape.relations * kBases &&
          parameters.biases.size == layers * kWidth &&
          parameters.input_maps.size == size_t{model.shape.labels} * model.shape.inputs * kWidth,
      "the parameters do not fit the model");
}

// Weights, or one thread's sums of their gradients.
class Arranged {
 public:
  void load(const Architecture& model, const Parameters<const float>& parameters);
  void transpose();  // for the way back
  void clear(const Architecture& model);
  void add_to(const Parameters<float>& gradients) const;

  LayerWeights weights(size_t layer) const {
    return {stacked_.data() + layer * kStacked, transposed_.data() + layer * kStacked,
            mix_.data() + layer * model_.shape.relations * kBases};
  }
  LayerGradients gradients(size_t layer) {
    return {stacked_.data() + layer * kStacked,
            mix_.data() + layer * model_.shape.relations * kBases * kMixLanes};
  }
  float* bias(size_t layer) { return biases_.data() + layer * kWidth; }
  float* input_map(size_t label) {
    return input_maps_.data() + label * model_.shape.inputs * kWidth;
  }

 private:
  static constexpr size_t kStacked = kSlots * kWidth * kWidth;

  size_t input_width(size_t layer) const { return layer ? kWidth : label_width(model_); }

  // Calls visit(offset in stacked_, the parameter's floats, their count) for each base and root.
  template <class Float, class Visit>
  void for_each_matrix(const Parameters<Float>& parameters, Visit visit) const;

  Architecture model_{};
  FloatBuffer stacked_, transposed_, mix_, biases_, input_maps_;
};

}  // namespace igmc

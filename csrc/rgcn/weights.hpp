// Moves between the module's parameters and the layout in which the layers use them.
#pragma once

#include <bitset>

#include "rgcn/inbox.hpp"
#include "rgcn/rgcn.hpp"
#include "simd.hpp"

namespace igmc {

// A layer's matrices, each [input width, kWidth]. The bases also serve as one tall matrix.
constexpr size_t kRoot = 0, kFirstBase = 1, kFirstRelation = kFirstBase + kBases;
constexpr size_t kMixLanes = 16;  // mix gradients are summed across lanes only once, at the end

// The first layer's is that of the labels, padded to whole vectors.
inline size_t input_width(const Architecture& model, size_t layer) {
  return layer ? kWidth : model.shape.labels <= 4 ? 4 : 8;
}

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

class LayerWeights {
 public:
  void load(const Architecture& model, const Parameters<const float>& parameters, size_t layer);
  void transpose();  // for the way back

  const float* matrix(size_t number) const { return matrices_.data() + number * size_; }
  const float* transposed(size_t number) const { return transposed_.data() + number * size_; }
  const float* input_map(size_t label) const { return input_maps_ + label * map_size_; }

  const float *bias, *mix;  // mix is [relations, bases]

 private:
  friend class LayerGradients;

  size_t size_, map_size_, relations_, relation_matrices_;
  const float* input_maps_;
  FloatBuffer matrices_, transposed_, rest_;
};

// Sums of a layer's gradients, over some of a batch.
class LayerGradients {
 public:
  void clear(const Architecture& model, size_t layer);
  void add(const LayerGradients& other);

  // Adds the gradient of `weight` Σ ‖W[r + 1] − W[r]‖², and returns that.
  float add_penalty(const LayerWeights& weights, float weight);

  // Hands the relations' gradients on to the bases and the mix, and writes out the layer's part.
  void write(const LayerWeights& weights, size_t layer, const Parameters<float>& gradients);

  // Most data leaves many matrices unused, so each is cleared when it is first asked for.
  float* matrix(size_t number) {
    float* values = matrices_.data() + number * size_;
    if (!is_used_[number]) std::fill_n(values, floats_in(number), 0.0f);
    is_used_[number] = true;
    return values;
  }
  float* bias() { return rest_.data(); }
  float* mix() { return bias() + kWidth; }  // [relations, bases, kMixLanes]
  float* input_map(size_t label) { return mix() + mix_size_ + label * map_size_; }

 private:
  size_t floats_in(size_t number) const { return number == kFirstBase ? kBases * size_ : size_; }

  size_t size_, mix_size_, map_size_, rest_size_;
  std::bitset<kFirstRelation + kMaxRelationMatrices> is_used_;
  FloatBuffer matrices_, rest_;
};

}  // namespace igmc

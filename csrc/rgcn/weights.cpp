#include "rgcn/weights.hpp"

#include <numeric>

namespace igmc {
namespace {

void add(const float* from, size_t count, float* to) {
  for (size_t at = 0; at < count; ++at) to[at] += from[at];
}

}  // namespace

template <class Float, class Visit>
void Arranged::for_each_matrix(const Parameters<Float>& parameters, Visit visit) const {
  constexpr size_t kMatrix = kWidth * kWidth;
  for (size_t layer = 0; layer < model_.layers; ++layer) {
    const size_t count = input_width(layer) * kWidth;
    for (size_t base = 0; base < kBases; ++base) {
      visit(layer * kStacked + base * count, &parameters.bases[(layer * kBases + base) * kMatrix],
            count);
    }
    visit(layer * kStacked + kBases * count, &parameters.roots[layer * kMatrix], count);
  }
}

void Arranged::load(const Architecture& model, const Parameters<const float>& parameters) {
  model_ = model;
  float* stacked = stacked_.resize(model.layers * kStacked);
  transposed_.resize(model.layers * kStacked);
  for_each_matrix(parameters, [&](size_t offset, const float* matrix, size_t count) {
    std::copy_n(matrix, count, stacked + offset);
  });
  const auto copy = [](Span<const float> from, FloatBuffer& to) {
    std::copy(from.begin(), from.end(), to.resize(from.size));
  };
  copy(parameters.mix, mix_);
  copy(parameters.biases, biases_);
  copy(parameters.input_maps, input_maps_);
}

void Arranged::transpose() {
  for (size_t layer = 0; layer < model_.layers; ++layer) {
    const size_t depth = (layer ? kSlots : kBases) * input_width(layer);
    const float* from = stacked_.data() + layer * kStacked;
    float* to = transposed_.data() + layer * kStacked;
    for (size_t column = 0; column < kWidth; ++column) {
      for (size_t row = 0; row < depth; ++row)
        to[column * depth + row] = from[row * kWidth + column];
    }
  }
}

void Arranged::clear(const Architecture& model) {
  model_ = model;
  stacked_.zeros(model.layers * kStacked);
  mix_.zeros(model.layers * model.shape.relations * kBases * kMixLanes);
  biases_.zeros(model.layers * kWidth);
  input_maps_.zeros(model.shape.labels * model.shape.inputs * kWidth);
}

void Arranged::add_to(const Parameters<float>& gradients) const {
  for_each_matrix(gradients, [&](size_t offset, float* matrix, size_t count) {
    add(stacked_.data() + offset, count, matrix);
  });
  for (size_t at = 0; at < gradients.mix.size; ++at) {
    const float* lanes = mix_.data() + at * kMixLanes;
    gradients.mix[at] += std::accumulate(lanes, lanes + kMixLanes, 0.0f);
  }
  add(biases_.data(), gradients.biases.size, gradients.biases.data);
  add(input_maps_.data(), gradients.input_maps.size, gradients.input_maps.data);
}

}  // namespace igmc

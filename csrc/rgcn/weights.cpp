#include "rgcn/weights.hpp"

#include <numeric>

#include "rgcn/dense.hpp"

namespace igmc {
namespace {

constexpr size_t kMatrix = kWidth * kWidth;

// to[rows, size] = or += shares[rows, depth] from[depth, size].
template <bool Accumulate>
struct Blend {
  template <class Isa>
  static IGMC_INLINE void run(Strided shares, const float* from, size_t rows, size_t depth,
                              size_t size, float* to) {
    multiply<Isa::kLanes, Accumulate>(shares, from, rows, depth, size, to);
  }
};

// The inner product of a matrix with each of the bases.
struct Project {
  template <class Isa>
  static IGMC_INLINE void run(const float* matrix, const float* bases, size_t size, float* found) {
    for (size_t base = 0; base < kBases; ++base) {
      found[base] = dot<Isa::kLanes>(matrix, bases + base * size, size);
    }
  }
};

struct AddAll {
  template <class Isa>
  static IGMC_INLINE void run(const float* from, size_t count, float* to) {
    add_scaled(from, 1, count, to);
  }
};

}  // namespace

void LayerWeights::load(const Architecture& model, const Parameters<const float>& parameters,
                        size_t layer) {
  size_ = input_width(model, layer) * kWidth, map_size_ = model.shape.inputs * kWidth;
  relations_ = model.shape.relations;
  relation_matrices_ = relations_ <= kMaxRelationMatrices ? relations_ : 0;
  const size_t mix_size = relations_ * kBases, maps = layer ? 0 : parameters.input_maps.size;
  float* rest = rest_.resize(kWidth + maps + mix_size);
  bias = rest;
  input_maps_ = rest = std::copy_n(&parameters.biases[layer * kWidth], kWidth, rest);
  mix = rest = std::copy_n(parameters.input_maps.data, maps, rest);
  std::copy_n(parameters.mix.data + layer * mix_size, mix_size, rest);

  float* matrices = matrices_.resize((kFirstRelation + relation_matrices_) * size_);
  std::copy_n(&parameters.roots[layer * kMatrix], size_, matrices + kRoot * size_);
  for (size_t base = 0; base < kBases; ++base) {
    std::copy_n(&parameters.bases[(layer * kBases + base) * kMatrix], size_,
                matrices + (kFirstBase + base) * size_);
  }
  dispatch<Blend<false>>(Strided{mix, kBases, 1}, matrix(kFirstBase), relation_matrices_, kBases,
                         size_, matrices + kFirstRelation * size_);
}

void LayerWeights::transpose() {
  const size_t count = kFirstRelation + relation_matrices_;
  float* to = transposed_.resize(count * size_);
  const auto turn = [&](size_t number, size_t rows) {
    igmc::transpose(matrix(number), rows, kWidth, to + number * size_, rows);
  };
  turn(kFirstBase, kBases * size_ / kWidth);
  if (size_ < kMatrix) return;  // the first layer's input has no gradient
  turn(kRoot, kWidth);
  for (size_t number = kFirstRelation; number < count; ++number) turn(number, kWidth);
}

void LayerGradients::clear(const Architecture& model, size_t layer) {
  size_ = input_width(model, layer) * kWidth, map_size_ = model.shape.inputs * kWidth;
  mix_size_ = model.shape.relations * kBases * kMixLanes;
  rest_size_ = kWidth + mix_size_ + (layer ? 0 : model.shape.labels * map_size_);
  rest_.zeros(rest_size_);
  matrices_.resize(is_used_.size() * size_);
  is_used_.reset();
}

void LayerGradients::add(const LayerGradients& other) {
  dispatch<AddAll>(other.rest_.data(), rest_size_, rest_.data());
  for (size_t number = 0; number < is_used_.size(); ++number) {
    if (!other.is_used_[number]) continue;
    dispatch<AddAll>(other.matrices_.data() + number * size_, floats_in(number), matrix(number));
  }
}

// With S the steps between the rows of the mix and G the bases' Gram matrix, it is trace(S G Sᵀ).
float LayerGradients::add_penalty(const LayerWeights& weights, float weight) {
  const float* bases = weights.matrix(kFirstBase);
  float gram[kBases][kBases], pull[kBases][kBases] = {}, penalty = 0;
  for (size_t base = 0; base < kBases; ++base) {
    dispatch<Project>(bases + base * size_, bases, size_, gram[base]);
  }
  for (size_t at = kBases; at < weights.relations_ * kBases; at += kBases) {
    const auto step = [&](size_t b) { return weights.mix[at + b] - weights.mix[at - kBases + b]; };
    for (size_t a = 0; a < kBases; ++a) {
      float slope = 0;
      for (size_t b = 0; b < kBases; ++b) {
        slope += 2 * weight * gram[a][b] * step(b);
        pull[a][b] += 2 * weight * step(a) * step(b);
      }
      penalty += slope * step(a) / 2;
      mix()[(at + a) * kMixLanes] += slope;
      mix()[(at - kBases + a) * kMixLanes] -= slope;
    }
  }
  dispatch<Blend<true>>(Strided{&pull[0][0], kBases, 1}, bases, kBases, kBases, size_,
                        matrix(kFirstBase));
  return penalty;
}

void LayerGradients::write(const LayerWeights& weights, size_t layer,
                           const Parameters<float>& gradients) {
  float* d_bases = matrix(kFirstBase);
  for (size_t relation = 0; relation < weights.relations_; ++relation) {
    const size_t number = kFirstRelation + relation;
    float* d_shares = &gradients.mix[(layer * weights.relations_ + relation) * kBases];
    std::fill_n(d_shares, kBases, 0.0f);
    if (relation < weights.relation_matrices_ && is_used_[number]) {
      dispatch<Project>(matrix(number), weights.matrix(kFirstBase), size_, d_shares);
      dispatch<Blend<true>>(Strided{weights.mix + relation * kBases, 1, 1}, matrix(number), kBases,
                            1, size_, d_bases);
    }
    for (size_t base = 0; base < kBases; ++base) {
      const float* lanes = mix() + (relation * kBases + base) * kMixLanes;
      d_shares[base] += std::accumulate(lanes, lanes + kMixLanes, 0.0f);
    }
  }
  const auto put = [&](const float* from, float* to) {
    std::fill(std::copy_n(from, size_, to), to + kMatrix, 0.0f);
  };
  put(matrix(kRoot), &gradients.roots[layer * kMatrix]);
  for (size_t base = 0; base < kBases; ++base) {
    put(d_bases + base * size_, &gradients.bases[(layer * kBases + base) * kMatrix]);
  }
  std::copy_n(bias(), kWidth, &gradients.biases[layer * kWidth]);
  if (layer == 0) std::copy_n(input_map(0), gradients.input_maps.size, gradients.input_maps.data);
}

}  // namespace igmc

// A head's two layers on the rows of any matrix, forward and back:
//
//   hidden  = relu(x hidden_weight + hidden_bias) * mask
//   outputs = hidden output_weightᵀ + output_bias + x shortcutᵀ
#pragma once

#include "support.hpp"

namespace igmc {

constexpr size_t kHiddenStep = 32;  // the hidden width is a multiple of this

template <class Float>
struct HeadParameters {
  Span<Float> hidden_weight;  // [inputs, hidden]
  Span<Float> hidden_bias;    // [hidden]
  Span<Float> output_weight;  // [outputs, hidden]
  Span<Float> output_bias;    // [outputs]
  Span<Float> shortcut;       // [outputs, inputs], or empty
};

struct HeadBatch {
  size_t rows;
  Span<const float> x;     // [rows, inputs]
  Span<const float> mask;  // [rows, hidden], or empty
};

// A row's outputs are the same bits in any batch, on any number of threads. `hidden` is filled
// for the way back, unless it is empty.
void head_forward(const HeadParameters<const float>& weights, const HeadBatch& batch,
                  Span<float> hidden, Span<float> outputs, size_t threads);

// `d_x` is filled unless it is empty. The sums repeat bit for bit for a given thread count.
void head_backward(const HeadParameters<const float>& weights, const HeadBatch& batch,
                   Span<const float> hidden, Span<const float> d_outputs,
                   const HeadParameters<float>& gradients, Span<float> d_x, size_t threads);

// A row for each seed: 0 at this rate, and else 1 / (1 − rate).
void dropout_mask(Span<const uint64_t> seeds, double rate, Span<float> mask);

}  // namespace igmc

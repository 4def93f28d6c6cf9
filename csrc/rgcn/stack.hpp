// One subgraph through all the layers, and back.
#pragma once

#include "rgcn/layer.hpp"

namespace igmc {

// What the way back needs of one subgraph.
struct Trace {
  Inbox inbox;
  std::vector<uint8_t> labels;
  std::vector<float> inputs;
  uint32_t common_inputs;
  FloatBuffer one_hot, states;

  size_t rows() const { return size_t{inbox.nodes} + 1; }  // with the blank node's
  float* state(size_t layer) { return states.data() + layer * rows() * kWidth; }

  // Calls visit(first node, nodes, inputs in use) for each run of nodes that share a label.
  template <class Visit>
  IGMC_INLINE void each_run(size_t all_inputs, const Visit& visit) const {
    for (size_t first = 0, end; all_inputs && first < inbox.nodes; first = end) {
      for (end = first + 1; end < inbox.nodes && labels[end] == labels[first];) ++end;
      visit(first, end - first, first < kTargets ? all_inputs : common_inputs);
    }
  }
};

// One thread's scratch.
struct Workbench {
  Unpacked unpacked;
  std::vector<uint32_t> sorting;
  FloatBuffer d_state, d_previous;
};

inline Reach reach_of(const Architecture& model, size_t layer) {
  return static_cast<Reach>(std::min<size_t>(model.layers - 1 - layer, kToAll));
}

// Calls visit(the layer).
template <int Lanes, class Visit>
IGMC_INLINE void with_layer(const Architecture& model, const LayerWeights* weights, size_t layer,
                            Trace& trace, const Visit& visit) {
  const Reach reach = reach_of(model, layer);
  if (layer > 0) {
    visit(Layer<Lanes, kWidth>(trace.inbox, reach, weights[layer], trace.state(layer - 1)));
  } else if (input_width(model, 0) == 4) {
    visit(Layer<Lanes, 4>(trace.inbox, reach, weights[0], trace.one_hot.data()));
  } else {
    visit(Layer<Lanes, 8>(trace.inbox, reach, weights[0], trace.one_hot.data()));
  }
}

// Node inputs are mapped at every node, so the first layer has all rows even if it is the last.
inline size_t rows_held(const Architecture& model, size_t layer, const Trace& trace) {
  return layer > 0 && layer + 1 == model.layers ? kTargets : trace.rows();
}

template <int Lanes>
IGMC_INLINE void clear_row(float* states, size_t row) {
  IGMC_EACH(part, kWidth / Lanes) {
    Floats<Lanes>::at(states + row * kWidth + part * Lanes) = typename Floats<Lanes>::Vector{};
  }
}

struct Forward {
  template <class Isa>
  static IGMC_INLINE void run(const Architecture& model, const LayerWeights* weights, Trace& trace,
                              float* readout) {
    constexpr int kLanes = Isa::kLanes;
    const size_t nodes = trace.inbox.nodes, labels = input_width(model, 0);
    const size_t inputs = model.shape.inputs, last = model.layers - 1;
    std::copy_n(trace.inputs.data(), kTargets * inputs, readout + kTargets * model.layers * kWidth);
    trace.states.resize((last * trace.rows() + rows_held(model, last, trace)) * kWidth);
    float* hot = trace.one_hot.zeros(trace.rows() * labels);
    for (size_t node = 0; node < nodes; ++node) hot[node * labels + trace.labels[node]] = 1;

    for (size_t layer = 0; layer < model.layers; ++layer) {
      float* out = trace.state(layer);
      with_layer<kLanes>(model, weights, layer, trace,
                         [=](const auto& one) IGMC_LAMBDA { one.forward(out); });
      if (layer == 0) {
        trace.each_run(inputs, [&](size_t first, size_t count, size_t used) IGMC_LAMBDA {
          multiply<kLanes, true>({&trace.inputs[first * inputs], inputs, 1},
                                 weights[0].input_map(trace.labels[first]), count, used, kWidth,
                                 out + first * kWidth);
        });
      }
      const uint32_t* order = trace.inbox.order.data();
      for (size_t turn = 0, end = trace.inbox.reached[reach_of(model, layer)]; turn < end; ++turn) {
        apply_tanh<kLanes, kWidth>(out + size_t{order[turn]} * kWidth);
      }
      if (layer < last) clear_row<kLanes>(out, nodes);
      for (size_t target = 0; target < kTargets; ++target) {
        std::memcpy(readout + (target * model.layers + layer) * kWidth, out + target * kWidth,
                    kWidth * sizeof(float));
      }
    }
  }
};

struct Backward {
  template <class Isa>
  static IGMC_INLINE void run(const Architecture& model, const LayerWeights* weights, Trace& trace,
                              const float* d_readout, LayerGradients* sums, Workbench& bench) {
    constexpr int kLanes = Isa::kLanes;
    const size_t inputs = model.shape.inputs;
    bench.d_state.zeros(rows_held(model, model.layers - 1, trace) * kWidth);
    for (size_t layer = model.layers; layer-- > 0;) {
      float* d_out = bench.d_state.data();
      for (size_t target = 0; target < kTargets; ++target) {
        add_scaled(d_readout + (target * model.layers + layer) * kWidth, 1, kWidth,
                   d_out + target * kWidth);
      }
      through_tanh<kLanes>(trace.inbox, reach_of(model, layer), trace.state(layer), d_out,
                           sums[layer].bias());
      if (layer == 0) {
        trace.each_run(inputs, [&](size_t first, size_t count, size_t used) IGMC_LAMBDA {
          multiply<kLanes, true>({&trace.inputs[first * inputs], 1, inputs}, d_out + first * kWidth,
                                 used, count, kWidth, sums[0].input_map(trace.labels[first]));
        });
      }
      float* d_x = bench.d_previous.resize(trace.rows() * kWidth);
      if (layer > 0) clear_beyond_reach<kLanes>(model, layer, trace.inbox, d_x);
      with_layer<kLanes>(model, weights, layer, trace, [&](const auto& one) IGMC_LAMBDA {
        one.backward(d_out, sums[layer], d_x);
      });
      std::swap(bench.d_state, bench.d_previous);
    }
  }

  // The rows of `d_x` that a layer only adds to. The node inputs' gradient reads every row.
  template <int Lanes>
  static IGMC_INLINE void clear_beyond_reach(const Architecture& model, size_t layer,
                                             const Inbox& inbox, float* d_x) {
    const size_t end = inbox.reached[layer == 1 ? kToAll : reach_of(model, layer - 1)];
    for (size_t turn = inbox.reached[reach_of(model, layer)]; turn < end; ++turn) {
      clear_row<Lanes>(d_x, inbox.order[turn]);
    }
    clear_row<Lanes>(d_x, inbox.nodes);
  }

  template <int Lanes>
  static IGMC_INLINE void through_tanh(const Inbox& inbox, Reach reach, const float* out,
                                       float* d_out, float* d_bias) {
    using F = Floats<Lanes>;
    constexpr int kParts = kWidth / Lanes;
    typename F::Vector totals[kParts] = {};
    const uint32_t* order = inbox.order.data();
    for (size_t turn = 0, end = inbox.reached[reach]; turn < end; ++turn) {
      const size_t row = size_t{order[turn]} * kWidth;
      IGMC_EACH(part, kParts) {
        const size_t at = row + part * Lanes;
        totals[part] += F::at(d_out + at) *= 1 - F::at(out + at) * F::at(out + at);
      }
    }
    IGMC_EACH(part, kParts) F::at(d_bias + part * Lanes) += totals[part];
  }
};

}  // namespace igmc

// One subgraph through all the layers, and back.
#pragma once

#include "rgcn/weights.hpp"

namespace igmc {

// What the way back needs of one subgraph.
struct Trace {
  Inbox inbox;
  std::vector<uint8_t> labels;
  std::vector<float> inputs;
  FloatBuffer one_hot, label_counts, states;

  float* state(size_t layer) { return states.data() + layer * inbox.nodes * kWidth; }

  Reach reach(size_t layer, const Architecture& model) const {
    Reach reach{inbox, inbox.nodes, nullptr, inbox.senders.data(), label_counts.data()};
    if (layer + 1 == model.layers) {
      reach.count = kTargets;
      if (layer > 1) reach.senders = inbox.heard_senders.data();
    } else if (layer + 2 == model.layers && layer > 0) {
      reach.count = inbox.heard.size();
      reach.nodes = inbox.heard.data();
    }
    return reach;
  }

  // Each group's senders by label, as differences of running counts: no branch follows the groups'
  // lengths. They are integers, as floats would round in the largest subgraphs.
  template <size_t Labels>
  IGMC_INLINE void count_labels(FloatBuffer& scratch) {
    using Counts = typename Floats<Labels>::Integers;
    const size_t groups = inbox.first_groups[inbox.nodes], messages = inbox.groups[groups - 1].end;
    Counts* running =
        reinterpret_cast<Counts*>(scratch.resize((messages + 1 + inbox.nodes) * Labels));
    Counts* own = running + messages + 1;
    float* hot = one_hot.zeros(inbox.nodes * Labels);
    std::memset(own, 0, inbox.nodes * sizeof(Counts));
    for (size_t node = 0; node < inbox.nodes; ++node) {
      hot[node * Labels + labels[node]] = own[node][labels[node]] = 1;
    }
    const uint32_t* senders = inbox.senders.data();
    Counts total = running[0] = Counts{};
#pragma GCC unroll 4
    for (size_t at = 0; at < messages; ++at) running[at + 1] = total += own[senders[at]];
    float* counts = label_counts.resize(groups * Labels);
    for (size_t group = 1; group < groups; ++group) {
      const Counts found = running[inbox.groups[group].end] - running[inbox.groups[group - 1].end];
      Floats<Labels>::at(counts + group * Labels) =
          __builtin_convertvector(found, typename Floats<Labels>::Vector);
    }
  }

  // The end of the run of nodes that share the label of `first`.
  size_t run_end(size_t first, size_t count) const {
    size_t end = first + 1;
    while (end < count && labels[end] == labels[first]) ++end;
    return end;
  }
};

// One thread's scratch.
struct Workbench {
  Unpacked unpacked;
  std::vector<uint32_t> sorting;
  FloatBuffer running_counts, d_state, d_previous;
};

struct Forward {
  template <class Isa>
  static IGMC_INLINE void run(const Architecture& model, Arranged& weights, Trace& trace,
                              float* readout, Workbench& bench) {
    constexpr int kLanes = Isa::kLanes;
    const size_t nodes = trace.inbox.nodes, labels = label_width(model),
                 inputs = model.shape.inputs;
    std::copy_n(trace.inputs.data(), kTargets * inputs, readout + kTargets * model.layers * kWidth);
    trace.states.resize(((model.layers - 1) * nodes + kTargets) * kWidth);

    for (size_t layer = 0; layer < model.layers; ++layer) {
      const Reach reach = trace.reach(layer, model);
      const size_t count = reach.count;
      float* out = trace.state(layer);
      for (size_t node = 0; node < count; ++node) {
        std::memcpy(out + node * kWidth, weights.bias(layer), kWidth * sizeof(float));
      }
      if (layer > 0) {
        Layer<kLanes, kWidth>::forward(reach, weights.weights(layer), trace.state(layer - 1), out);
      } else if (labels == 4) {
        trace.count_labels<4>(bench.running_counts);
        Layer<kLanes, 4>::forward(trace.reach(0, model), weights.weights(0), trace.one_hot.data(),
                                  out);
      } else {
        trace.count_labels<8>(bench.running_counts);
        Layer<kLanes, 8>::forward(trace.reach(0, model), weights.weights(0), trace.one_hot.data(),
                                  out);
      }
      for (size_t first = 0, end; layer == 0 && inputs && first < count; first = end) {
        end = trace.run_end(first, count);
        multiply<kLanes, true>({&trace.inputs[first * inputs], inputs, 1},
                               weights.input_map(trace.labels[first]), end - first, inputs, kWidth,
                               out + first * kWidth);
      }
      apply_tanh<kLanes>(out, count * kWidth);
      for (size_t target = 0; target < kTargets; ++target) {
        std::copy_n(out + target * kWidth, kWidth,
                    readout + (target * model.layers + layer) * kWidth);
      }
    }
  }
};

struct Backward {
  template <class Isa>
  static IGMC_INLINE void run(const Architecture& model, Arranged& weights, Trace& trace,
                              const float* d_readout, Arranged& sums, Workbench& bench) {
    constexpr int kLanes = Isa::kLanes;
    const size_t inputs = model.shape.inputs;
    bench.d_state.zeros(kTargets * kWidth);
    for (size_t layer = model.layers; layer-- > 0;) {
      const Reach reach = trace.reach(layer, model);
      const size_t count = reach.count;
      float* d_out = bench.d_state.data();
      for (size_t target = 0; target < kTargets; ++target) {
        const float* from = d_readout + (target * model.layers + layer) * kWidth;
        for (size_t k = 0; k < kWidth; ++k) d_out[target * kWidth + k] += from[k];
      }
      through_tanh(trace.state(layer), count, d_out, sums.bias(layer));

      const LayerGradients gradients = sums.gradients(layer);
      if (layer > 0) {
        Layer<kLanes, kWidth>::backward(
            reach, weights.weights(layer), trace.state(layer - 1), d_out, gradients,
            bench.d_previous.zeros(trace.reach(layer - 1, model).count * kWidth));
        std::swap(bench.d_state, bench.d_previous);
        continue;
      }
      if (label_width(model) == 4) {
        Layer<kLanes, 4>::backward(reach, weights.weights(0), trace.one_hot.data(), d_out,
                                   gradients, nullptr);
      } else {
        Layer<kLanes, 8>::backward(reach, weights.weights(0), trace.one_hot.data(), d_out,
                                   gradients, nullptr);
      }
      for (size_t first = 0, end; inputs && first < count; first = end) {
        end = trace.run_end(first, count);
        multiply<kLanes, true>({&trace.inputs[first * inputs], 1, inputs}, d_out + first * kWidth,
                               inputs, end - first, kWidth, sums.input_map(trace.labels[first]));
      }
    }
  }

  static IGMC_INLINE void through_tanh(const float* __restrict out, size_t count,
                                       float* __restrict d_out, float* __restrict d_bias) {
    for (size_t at = 0; at < count * kWidth; at += kWidth) {
      for (size_t k = 0; k < kWidth; ++k) {
        d_out[at + k] *= 1 - out[at + k] * out[at + k];
        d_bias[k] += d_out[at + k];
      }
    }
  }
};

}  // namespace igmc

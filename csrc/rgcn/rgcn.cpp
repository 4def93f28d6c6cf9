#include "rgcn/rgcn.hpp"

#include <numeric>

#include "parallel.hpp"
#include "rgcn/twins.hpp"
#include "rgcn/weights.hpp"

namespace igmc {
namespace {

constexpr size_t kTargets = 2;

// What the way back needs of one subgraph.
struct Trace {
  Inbox inbox;
  std::vector<uint8_t> labels;
  std::vector<float> inputs;
  FloatBuffer one_hot, states;

  float* state(size_t layer) { return states.data() + layer * inbox.nodes * kWidth; }

  // The last layer is read at the targets only.
  size_t nodes_in(size_t layer, const Architecture& model) const {
    return layer + 1 < model.layers ? inbox.nodes : kTargets;
  }

  // The end of the run of nodes that share the label of `first`.
  size_t run_end(size_t first, size_t count) const {
    size_t end = first + 1;
    while (end < count && labels[end] == labels[first]) ++end;
    return end;
  }
};

// A fixed share of the batch, so that its gradients are always summed in one order.
struct Share {
  std::vector<size_t> subgraphs;
  Unpacked unpacked;
  std::vector<uint32_t> sorting;
  Arranged gradients;
  FloatBuffer d_state, d_previous;
};

struct Forward {
  template <class Isa>
  static IGMC_INLINE void run(const Architecture& model, Arranged& weights, Trace& trace,
                              float* readout) {
    constexpr int kLanes = Isa::kLanes;
    const size_t nodes = trace.inbox.nodes, labels = label_width(model),
                 inputs = model.shape.inputs;
    float* one_hot = trace.one_hot.zeros(nodes * labels);
    for (size_t node = 0; node < nodes; ++node) one_hot[node * labels + trace.labels[node]] = 1;
    std::copy_n(trace.inputs.data(), kTargets * inputs, readout + kTargets * model.layers * kWidth);
    trace.states.resize(((model.layers - 1) * nodes + kTargets) * kWidth);

    for (size_t layer = 0; layer < model.layers; ++layer) {
      const size_t count = trace.nodes_in(layer, model);
      float* out = trace.state(layer);
      for (size_t node = 0; node < count; ++node) {
        std::memcpy(out + node * kWidth, weights.bias(layer), kWidth * sizeof(float));
      }
      if (layer > 0) {
        Layer<kLanes, kWidth>::forward(trace.inbox, count, weights.weights(layer),
                                       trace.state(layer - 1), out);
      } else if (labels == 4) {
        Layer<kLanes, 4>::forward(trace.inbox, count, weights.weights(0), one_hot, out);
      } else {
        Layer<kLanes, 8>::forward(trace.inbox, count, weights.weights(0), one_hot, out);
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
                              const float* d_readout, Share& share) {
    constexpr int kLanes = Isa::kLanes;
    const size_t inputs = model.shape.inputs;
    share.d_state.zeros(kTargets * kWidth);
    for (size_t layer = model.layers; layer-- > 0;) {
      const size_t count = trace.nodes_in(layer, model);
      float* d_out = share.d_state.data();
      for (size_t target = 0; target < kTargets; ++target) {
        const float* from = d_readout + (target * model.layers + layer) * kWidth;
        for (size_t k = 0; k < kWidth; ++k) d_out[target * kWidth + k] += from[k];
      }
      through_tanh(trace.state(layer), count, d_out, share.gradients.bias(layer));

      const LayerGradients gradients = share.gradients.gradients(layer);
      if (layer > 0) {
        Layer<kLanes, kWidth>::backward(trace.inbox, count, weights.weights(layer),
                                        trace.state(layer - 1), d_out, gradients,
                                        share.d_previous.zeros(trace.inbox.nodes * kWidth));
        std::swap(share.d_state, share.d_previous);
        continue;
      }
      if (label_width(model) == 4) {
        Layer<kLanes, 4>::backward(trace.inbox, count, weights.weights(0), trace.one_hot.data(),
                                   d_out, gradients, nullptr);
      } else {
        Layer<kLanes, 8>::backward(trace.inbox, count, weights.weights(0), trace.one_hot.data(),
                                   d_out, gradients, nullptr);
      }
      for (size_t first = 0, end; inputs && first < count; first = end) {
        end = trace.run_end(first, count);
        multiply<kLanes, true>({&trace.inputs[first * inputs], 1, inputs}, d_out + first * kWidth,
                               inputs, end - first, kWidth,
                               share.gradients.input_map(trace.labels[first]));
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

// Deals the subgraphs, dearest first, each to the share that has least so far.
void deal(const PackedBatch& batch, std::vector<Share>& shares) {
  constexpr size_t kEdgesPerNode = 40;  // a node's matrix products cost about this many edges
  std::vector<std::pair<size_t, size_t>> costs(batch.size());
  for (size_t index = 0; index < batch.size(); ++index) {
    const Header header = batch.header(index);
    costs[index] = {header.nodes() * kEdgesPerNode + header.edges, index};
  }
  std::sort(costs.rbegin(), costs.rend());
  std::vector<size_t> loads(shares.size());
  for (Share& share : shares) share.subgraphs.clear();
  for (const auto& [cost, index] : costs) {
    const size_t lightest = std::min_element(loads.begin(), loads.end()) - loads.begin();
    loads[lightest] += cost;
    shares[lightest].subgraphs.push_back(index);
  }
}

}  // namespace

struct Pass::State {
  Architecture model;
  Arranged weights;
  std::vector<Share> shares;
  std::vector<Trace> traces;
  size_t remembered;  // subgraphs
};

static Shelf<Pass::State> spare_states;

Pass::Pass(const Architecture& architecture, const Parameters<const float>& parameters,
           size_t threads)
    : state_(spare_states.take()) {
  check(architecture, parameters);
  require(threads >= 1 && threads <= kMaxThreads, "threads out of range");
  state_->model = architecture;
  state_->weights.load(architecture, parameters);
  state_->shares.resize(threads);
  state_->remembered = 0;
}

Pass::~Pass() { spare_states.put_back(std::move(state_)); }

size_t Pass::readout_width() const {
  return kTargets * (state_->model.layers * kWidth + state_->model.shape.inputs);
}

void Pass::forward(const PackedBatch& batch, const EdgeDropout& dropout, bool remember,
                   Span<float> readout) {
  State& state = *state_;
  const size_t threads = state.shares.size(), width = readout_width();
  require(readout.size == batch.size() * width, "the readout has the wrong shape");
  state.remembered = 0;
  room(state.traces, remember ? batch.size() : threads);
  const auto run = [&](size_t index, Share& share, Trace& trace) {
    Unpacked& subgraph = share.unpacked;
    subgraph.read(batch, index, state.model.shape, dropout);
    if (state.model.shape.inputs == 0)
      merge_twins(subgraph, state.model.shape.relations, share.sorting);
    trace.inbox.fill(subgraph, state.model.shape.relations, state.model.normalise, share.sorting);
    trace.labels.swap(subgraph.labels);
    trace.inputs.swap(subgraph.inputs);
    dispatch<Forward>(state.model, state.weights, trace, &readout[index * width]);
  };
  if (!remember) {
    return parallel_for(batch.size(), threads, [&](size_t index, size_t worker) {
      run(index, state.shares[worker], state.traces[worker]);
    });
  }
  deal(batch, state.shares);
  parallel_for(threads, threads, [&](size_t number, size_t) {
    Share& share = state.shares[number];
    for (size_t index : share.subgraphs) run(index, share, state.traces[index]);
  });
  state.remembered = batch.size();
}

void Pass::backward(Span<const float> d_readout, const Parameters<float>& gradients) {
  State& state = *state_;
  const size_t threads = state.shares.size(), width = readout_width();
  check(state.model, gradients);
  require(d_readout.size == state.remembered * width, "the gradient does not fit the forward pass");
  for (const auto& values :
       {gradients.bases, gradients.roots, gradients.mix, gradients.biases, gradients.input_maps}) {
    std::fill(values.begin(), values.end(), 0.0f);
  }
  if (state.remembered == 0) return;
  state.weights.transpose();
  parallel_for(threads, threads, [&](size_t number, size_t) {
    Share& share = state.shares[number];
    share.gradients.clear(state.model);
    // Last first: those traces are still in cache.
    for (auto index = share.subgraphs.rbegin(); index != share.subgraphs.rend(); ++index) {
      dispatch<Backward>(state.model, state.weights, state.traces[*index],
                         &d_readout[*index * width], share);
    }
  });
  for (const Share& share : state.shares) share.gradients.add_to(gradients);
}

}  // namespace igmc

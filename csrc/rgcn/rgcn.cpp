#include "rgcn/rgcn.hpp"

#include <numeric>

#include "parallel.hpp"
#include "rgcn/stack.hpp"
#include "rgcn/twins.hpp"

namespace igmc {
namespace {

// Gradients are summed within fixed shares of the batch, and then share by share, so their order
// does not depend on timing. Small shares at the end let the threads finish together.
constexpr size_t kShareSizes[] = {12, 3, 1};

struct Share {
  std::vector<size_t> subgraphs;
  LayerGradients sums[kMaxLayers];
};

// Deals the subgraphs, dearest first, each to the share that is least full. Returns that order.
std::vector<size_t> deal(const PackedBatch& batch, size_t threads, std::vector<Share>& shares) {
  constexpr size_t kEdgesPerNode = 40;  // a node's matrix products cost about this many edges
  std::vector<size_t> costs(batch.size()), order(batch.size());
  for (size_t index = 0; index < batch.size(); ++index) {
    const Header header = batch.header(index);
    costs[index] = header.nodes() * kEdgesPerNode + header.edges;
    order[index] = index;
  }
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return costs[a] > costs[b]; });
  shares.resize(threads == 1 ? 1 : threads * std::size(kShareSizes));
  for (Share& share : shares) share.subgraphs.clear();
  std::vector<size_t> loads(shares.size());
  for (size_t index : order) {
    const auto fullness = [&](size_t share) {
      return static_cast<double>(loads[share] + costs[index]) / kShareSizes[share / threads];
    };
    size_t best = 0;
    for (size_t share = 1; share < shares.size(); ++share) {
      if (fullness(share) < fullness(best)) best = share;
    }
    loads[best] += costs[index];
    shares[best].subgraphs.push_back(index);
  }
  return order;
}

}  // namespace

struct Pass::State {
  Architecture model;
  LayerWeights weights[kMaxLayers];
  std::vector<Workbench> benches;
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
  for (size_t layer = 0; layer < architecture.layers; ++layer) {
    state_->weights[layer].load(architecture, parameters, layer);
  }
  state_->benches.resize(threads);
  state_->remembered = 0;
}

Pass::~Pass() { spare_states.put_back(std::move(state_)); }

size_t Pass::readout_width() const {
  return kTargets * (state_->model.layers * kWidth + state_->model.shape.inputs);
}

void Pass::forward(const PackedBatch& batch, const EdgeDropout& dropout, bool remember,
                   Span<float> readout) {
  State& state = *state_;
  const size_t threads = state.benches.size(), width = readout_width();
  require(readout.size == batch.size() * width, "the readout has the wrong shape");
  state.remembered = 0;
  room(state.traces, remember ? batch.size() : threads);
  const auto order = remember ? deal(batch, threads, state.shares) : std::vector<size_t>();
  const size_t layers_to_turn = remember ? state.model.layers : 0;
  parallel_for(batch.size() + layers_to_turn, threads, [&](size_t turn, size_t worker) {
    if (turn >= batch.size()) return state.weights[turn - batch.size()].transpose();
    const size_t index = remember ? order[turn] : turn;
    const Shape& shape = state.model.shape;
    Workbench& bench = state.benches[worker];
    Trace& trace = state.traces[remember ? index : worker];
    Unpacked& subgraph = bench.unpacked;
    subgraph.read(batch, index, shape, dropout);
    if (shape.inputs == 0) merge_twins(subgraph, shape.relations, bench.sorting);
    trace.inbox.fill(subgraph, shape.relations, state.model.normalise, bench.sorting);
    trace.labels.swap(subgraph.labels);
    trace.inputs.swap(subgraph.inputs);
    trace.common_inputs = subgraph.common_inputs;
    dispatch<Forward>(state.model, state.weights, trace, &readout[index * width]);
  });
  if (remember) state.remembered = batch.size();
}

float Pass::backward(Span<const float> d_readout, const Parameters<float>& gradients, float arr) {
  State& state = *state_;
  const Architecture& model = state.model;
  const size_t threads = state.benches.size(), width = readout_width();
  check(model, gradients);
  require(d_readout.size == state.remembered * width && !state.shares.empty(),
          "the gradient does not fit the forward pass");
  parallel_for(state.shares.size(), threads, [&](size_t number, size_t worker) {
    Share& share = state.shares[number];
    for (size_t layer = 0; layer < model.layers; ++layer) share.sums[layer].clear(model, layer);
    if (state.remembered == 0) return;
    for (size_t index : share.subgraphs) {
      dispatch<Backward>(model, state.weights, state.traces[index], &d_readout[index * width],
                         share.sums, state.benches[worker]);
    }
  });
  float penalties[kMaxLayers] = {};
  parallel_for(model.layers, threads, [&](size_t turn, size_t) {
    const size_t layer = model.layers - 1 - turn;  // the first is the smallest
    LayerGradients& total = state.shares[0].sums[layer];
    for (size_t at = 1; at < state.shares.size(); ++at) total.add(state.shares[at].sums[layer]);
    if (arr != 0) penalties[layer] = total.add_penalty(state.weights[layer], arr);
    total.write(state.weights[layer], layer, gradients);
  });
  return std::accumulate(penalties, penalties + model.layers, 0.0f);
}

}  // namespace igmc

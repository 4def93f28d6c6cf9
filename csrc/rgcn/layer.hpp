// One R-GCN layer over one subgraph, forward and backward.
//
// Messages are first summed within their groups. Where nodes hear few relations, each sum is then
// multiplied by its relation's matrix. Elsewhere a node's sums are mixed into the four bases, so
// that the products cost the same whatever the number of relations.
#pragma once

#include <utility>

#include "rgcn/dense.hpp"
#include "rgcn/weights.hpp"

namespace igmc {

// In is the width of the layer's input, whose last row is the blank node's zeros. Only the first
// layer's is narrower than kWidth, and it needs no gradient.
template <int Lanes, int In>
class Layer {
 public:
  IGMC_INLINE Layer(const Inbox& inbox, Reach reach, const LayerWeights& weights, const float* x)
      : inbox_(inbox), reach_(reach), weights_(weights), x_(x) {}

  // Writes the layer's sums at the nodes within its reach.
  IGMC_INLINE void forward(float* out) const {
    const uint32_t* order = inbox_.order.data();
    const float *bias = weights_.bias, *x = x_;
    product<Lanes, kWidth>(
        inbox_.reached[reach_], In,
        [=](size_t row, size_t k) IGMC_LAMBDA { return x[size_t{order[row]} * In + k]; },
        Rows<kWidth>{weights_.matrix(kRoot)},
        [=](size_t row) IGMC_LAMBDA { return StoreWith{out + size_t{order[row]} * kWidth, bias}; });
    if (inbox_.by_relation) {
      alignas(64) float sums[kBlockGroups * In];
      each_block_of_groups([&](size_t matrix, size_t first, size_t count) IGMC_LAMBDA {
        sum_groups(first, count, sums);
        apply<In>(matrix, sums, &inbox_.receivers[first], count, out);
      });
      return;
    }
    alignas(64) float sums[UINT8_MAX * In], mixed[kBlockNodes * kMixed];
    each_block_of_nodes([&](size_t first, size_t count) IGMC_LAMBDA {
      for (size_t row = 0; row < count; ++row) mix(first + row, sums, mixed + row * kMixed);
      apply<kMixed>(kFirstBase, mixed, order + first, count, out);
    });
  }

  // Adds to the weights' gradients, and leaves `d_out` scaled. It writes `d_x` within its reach,
  // and adds to it beyond. Summing the groups again is cheaper than having stored their sums.
  IGMC_INLINE void backward(float* d_out, LayerGradients& gradients, float* d_x) const {
    const uint32_t* order = inbox_.order.data();
    back_through_root(d_out, gradients, d_x);
    if (inbox_.by_relation) {
      alignas(64) float sums[kBlockGroups * In];
      each_block_of_groups([&](size_t matrix, size_t first, size_t count) IGMC_LAMBDA {
        const uint32_t* receivers = &inbox_.receivers[first];
        sum_groups(first, count, sums);
        add_gradient<In>(sums, receivers, count, d_out, gradients.matrix(matrix));
        if constexpr (!kIsFirst) {
          apply_transposed<In>(matrix, d_out, receivers, count, sums);
          hand_to_senders(first, count, sums, d_x);
        }
      });
      return;
    }
    alignas(64) float sums[UINT8_MAX * In];
    alignas(64) float mixed[kBlockNodes * kMixed], d_mixed[kBlockNodes * kMixed];
    each_block_of_nodes([&](size_t first, size_t count) IGMC_LAMBDA {
      apply_transposed<kMixed>(kFirstBase, d_out, order + first, count, d_mixed);
      for (size_t row = 0; row < count; ++row) {
        mix(first + row, sums, mixed + row * kMixed);
        back_through_mix(first + row, sums, d_mixed + row * kMixed, gradients.mix(), d_x);
      }
      add_gradient<kMixed>(mixed, order + first, count, d_out, gradients.matrix(kFirstBase));
    });
  }

 private:
  static constexpr bool kIsFirst = In < kWidth;
  static constexpr int kInLanes = std::min(Lanes, In), kParts = In / kInLanes, kMixed = kBases * In;
  // So many at a time, so that their sums stay in cache.
  static constexpr size_t kBlockGroups = 48 * kWidth / In, kBlockNodes = 24;
  using F = Floats<kInLanes>;
  using Vector = typename F::Vector;

  template <int Width>
  struct Rows {
    const float* values;
    IGMC_INLINE const float* operator()(size_t row) const { return values + row * Width; }
  };

  struct StoreWith {
    float* row;
    const float* bias;
    IGMC_INLINE void operator()(size_t column, const typename Floats<Lanes>::Vector& sum) const {
      Floats<Lanes>::at(row + column) = sum + Floats<Lanes>::at(bias + column);
    }
  };

  template <class Visit>
  IGMC_INLINE void each_block_of_groups(const Visit& visit) const {
    for (const Inbox::Section& section : inbox_.sections) {
      const size_t end = section.ends[reach_];
      for (size_t first = section.first; first < end; first += kBlockGroups) {
        visit(kFirstRelation + section.relation, first, std::min(kBlockGroups, end - first));
      }
    }
  }

  template <class Visit>
  IGMC_INLINE void each_block_of_nodes(const Visit& visit) const {
    const size_t end = inbox_.reached[reach_];
    for (size_t first = 0; first < end; first += kBlockNodes) {
      visit(first, std::min(kBlockNodes, end - first));
    }
  }

  // Calls visit(where its group's row starts, whether it opens it, where its senders' rows start).
  template <class Visit>
  IGMC_INLINE void each_pair(size_t first, size_t count, const Visit& visit) const {
    const uint32_t* senders = inbox_.senders.data();
    const uint8_t* opens = inbox_.opens.data();
    const size_t end = inbox_.first_pairs[first + count];
    size_t pair = inbox_.first_pairs[first], row = -In;
    size_t next_is_new = opens[pair], next_a = senders[2 * pair], next_b = senders[2 * pair + 1];
    while (pair++ < end) {  // reading one pair ahead, so that no address waits for a store
      const size_t is_new = std::exchange(next_is_new, opens[pair]);
      const size_t a = std::exchange(next_a, senders[2 * pair]);
      const size_t b = std::exchange(next_b, senders[2 * pair + 1]);
      visit(row += is_new * In, is_new, a * In, b * In);
    }
  }

  IGMC_INLINE void sum_groups(size_t first, size_t count, float* sums) const {
    static constexpr float kKept[] = {1, 0};
    const float* x = x_;
    Vector sum[kParts] = {};
    each_pair(first, count, [&](size_t row, size_t is_new, size_t a, size_t b) IGMC_LAMBDA {
      const float *one = pinned(x + a), *other = pinned(x + b), kept = kKept[is_new];
      IGMC_EACH(part, kParts) {
        const size_t at = part * kInLanes;
        sum[part] = sum[part] * kept + (F::at(one + at) + F::at(other + at));
      }
      float* to = pinned(sums + row);
      IGMC_EACH(part, kParts) F::at(to + part * kInLanes) = sum[part];
    });
  }

  IGMC_INLINE void hand_to_senders(size_t first, size_t count, const float* d_sums,
                                   float* d_x) const {
    each_pair(first, count, [=](size_t row, size_t, size_t a, size_t b) IGMC_LAMBDA {
      float *one = pinned(d_x + a), *other = pinned(d_x + b);
      const float* from = pinned(d_sums + row);
      Vector d_sum[kParts];
      IGMC_EACH(part, kParts) d_sum[part] = F::at(from + part * kInLanes);
      IGMC_EACH(part, kParts) F::at(one + part * kInLanes) += d_sum[part];
      IGMC_EACH(part, kParts) F::at(other + part * kInLanes) += d_sum[part];
    });
  }

  // Or GCC works out the address of each part of a row afresh.
  template <class Float>
  static IGMC_INLINE Float* pinned(Float* address) {
    asm("" : "+r"(address));
    return address;
  }

  // Adds each row, times a matrix and its node's scale, to that node.
  template <int Depth>
  IGMC_INLINE void apply(size_t matrix, const float* rows, const uint32_t* nodes, size_t count,
                         float* out) const {
    const float* scales = inbox_.scales.data();
    product<Lanes, kWidth>(
        count, Depth, [=](size_t row, size_t k) IGMC_LAMBDA { return rows[row * Depth + k]; },
        Rows<kWidth>{weights_.matrix(matrix)},
        [=](size_t row) IGMC_LAMBDA {
          return Add<Lanes>{out + size_t{nodes[row]} * kWidth, scales[nodes[row]]};
        });
  }

  template <int Depth>
  IGMC_INLINE void apply_transposed(size_t matrix, const float* d_out, const uint32_t* nodes,
                                    size_t count, float* d_rows) const {
    constexpr int kColumns = std::min(Depth, kWidth);
    for (size_t column = 0; column < Depth; column += kColumns) {
      product<Lanes, kColumns>(
          count, kWidth, at_nodes(d_out, nodes), Rows<Depth>{weights_.transposed(matrix) + column},
          [=](size_t row) IGMC_LAMBDA { return Store<Lanes>{d_rows + row * Depth + column}; });
    }
  }

  template <int Depth>
  static IGMC_INLINE void add_gradient(const float* rows, const uint32_t* nodes, size_t count,
                                       const float* d_out, float* d_matrix) {
    add_outer_products<Depth>([=](size_t column, size_t row)
                                  IGMC_LAMBDA { return rows[row * Depth + column]; },
                              nodes, count, d_out, d_matrix);
  }

  template <int Depth, class Left>
  static IGMC_INLINE void add_outer_products(const Left& left, const uint32_t* nodes, size_t count,
                                             const float* d_out, float* d_matrix) {
    product<Lanes, kWidth>(
        Depth, count, left,
        [=](size_t row) IGMC_LAMBDA { return pinned(d_out + size_t{nodes[row]} * kWidth); },
        [=](size_t row) IGMC_LAMBDA { return Add<Lanes>{d_matrix + row * kWidth}; });
  }

  static IGMC_INLINE auto at_nodes(const float* states, const uint32_t* nodes) {
    return [=](size_t row, size_t k)
               IGMC_LAMBDA { return states[size_t{nodes[row]} * kWidth + k]; };
  }

  IGMC_INLINE void back_through_root(float* d_out, LayerGradients& gradients, float* d_x) const {
    const float *x = x_, *scales = inbox_.scales.data();
    const size_t end = inbox_.reached[reach_];
    for (size_t first = 0; first < end; first += kBlockGroups) {
      const uint32_t* nodes = &inbox_.order[first];
      const size_t count = std::min(kBlockGroups, end - first);
      add_outer_products<In>(
          [=](size_t column, size_t row)
              IGMC_LAMBDA { return pinned(x + size_t{nodes[row]} * In)[column]; },
          nodes, count, d_out, gradients.matrix(kRoot));
      if constexpr (!kIsFirst) {
        product<Lanes, kWidth>(
            count, kWidth, at_nodes(d_out, nodes), Rows<kWidth>{weights_.transposed(kRoot)},
            [=](size_t row)
                IGMC_LAMBDA { return Store<Lanes>{d_x + size_t{nodes[row]} * kWidth}; });
      }
      for (size_t row = 0; row < count; ++row) {
        float *d_node = d_out + size_t{nodes[row]} * kWidth, scale = scales[nodes[row]];
        IGMC_EACH(part, kWidth / Lanes) Floats<Lanes>::at(d_node + part * Lanes) *= scale;
      }
    }
  }

  // Sums the groups of the node at this turn, and mixes them into the bases.
  IGMC_INLINE void mix(size_t turn, float* sums, float* mixed) const {
    const size_t first = inbox_.first_groups[turn], count = inbox_.first_groups[turn + 1] - first;
    const uint32_t* relations = inbox_.relations.data() + first;
    const float* shares = weights_.mix;
    sum_groups(first, count, sums);
    product<kInLanes, In>(
        kBases, count,
        [=](size_t base, size_t group)
            IGMC_LAMBDA { return shares[relations[group] * kBases + base]; },
        Rows<In>{sums},
        [=](size_t base) IGMC_LAMBDA { return Store<kInLanes>{mixed + base * In}; });
  }

  // The sums give way to their gradients.
  IGMC_INLINE void back_through_mix(size_t turn, float* sums, const float* d_mixed, float* d_mix,
                                    float* d_x) const {
    const size_t first = inbox_.first_groups[turn], count = inbox_.first_groups[turn + 1] - first;
    const uint32_t* relations = inbox_.relations.data() + first;
    const float* shares = weights_.mix;
    for (size_t group = 0; group < count; ++group) {
      const size_t at = relations[group] * kBases;
      Vector sum[kParts], d_sum[kParts] = {};
      IGMC_EACH(part, kParts) sum[part] = F::at(sums + group * In + part * kInLanes);
      IGMC_EACH(base, kBases) {
        Vector d_share = F::at(d_mix + (at + base) * kMixLanes);
        IGMC_EACH(part, kParts) {
          const Vector d_base = F::at(d_mixed + base * In + part * kInLanes);
          d_share += sum[part] * d_base;
          d_sum[part] += d_base * shares[at + base];
        }
        F::at(d_mix + (at + base) * kMixLanes) = d_share;
      }
      if constexpr (!kIsFirst) {
        IGMC_EACH(part, kParts) F::at(sums + group * In + part * kInLanes) = d_sum[part];
      }
    }
    if constexpr (!kIsFirst) hand_to_senders(first, count, sums, d_x);
  }

  const Inbox& inbox_;
  const Reach reach_;
  const LayerWeights& weights_;
  const float* const x_;
};

}  // namespace igmc

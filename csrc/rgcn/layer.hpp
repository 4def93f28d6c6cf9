// One R-GCN layer over one subgraph, forward and backward.
//
// A node's messages are summed by relation and mixed into four bases. With the node's own state
// as a fifth slot, the layer is then one matrix product, whatever the number of relations.
#pragma once

#include <algorithm>

#include "rgcn/dense.hpp"
#include "rgcn/inbox.hpp"
#include "rgcn/rgcn.hpp"

namespace igmc {

constexpr size_t kSlots = kBases + 1;
constexpr size_t kBlockNodes = 24;  // at a time, so that their slots stay in cache
constexpr size_t kMixLanes = 16;    // mix gradients are summed across lanes only once, at the end

struct LayerWeights {
  const float* stacked;     // [slots * In, width]: the bases, then the root
  const float* transposed;  // [width, slots * In], or [width, bases * In] in the first layer
  const float* mix;         // [relations, bases]
};

struct LayerGradients {
  float* stacked;
  float* mix;  // [relations, bases, kMixLanes]
};

// Where a layer runs, and what it reads.
struct Reach {
  const Inbox& inbox;
  size_t count;             // rows of its output
  const uint32_t* nodes;    // the node of each row, or null for the first `count`
  const uint32_t* senders;  // as rows of its input
  const float* group_sums;  // [groups, In], which the first layer is given

  size_t node(size_t row) const { return nodes ? nodes[row] : row; }
};

// In is the width of the layer's input. Only the first layer's is narrower than kWidth, and it
// needs no gradient.
template <int MaxLanes, int In>
struct Layer {
  static constexpr bool kFirst = In < kWidth;
  static constexpr int kLanes = std::min(MaxLanes, In), kParts = In / kLanes;
  static constexpr size_t kDepth = kSlots * In, kGradientDepth = kFirst ? kBases * In : kDepth;
  using F = Floats<kLanes>;
  using Vector = typename F::Vector;

  // Adds the layer's sums to `out`.
  static IGMC_INLINE void forward(const Reach& reach, const LayerWeights& weights, const float* x,
                                  float* out) {
    alignas(64) float slots[kBlockNodes * kDepth];
    for (size_t first = 0; first < reach.count; first += kBlockNodes) {
      const size_t rows = std::min(kBlockNodes, reach.count - first);
      for (size_t row = 0; row < rows; ++row) {
        collect<false>(reach, reach.node(first + row), weights.mix, x, slots + row * kDepth, {});
      }
      multiply<MaxLanes, true>({slots, kDepth, 1}, weights.stacked, rows, kDepth, kWidth,
                               out + first * kWidth);
    }
  }

  // Adds to the weights' gradients and to `d_x`. Summing again is cheaper than having stored.
  static IGMC_INLINE void backward(const Reach& reach, const LayerWeights& weights, const float* x,
                                   const float* d_out, const LayerGradients& gradients,
                                   float* d_x) {
    alignas(64) float slots[kBlockNodes * kDepth], d_slots[kBlockNodes * kGradientDepth];
    for (size_t first = 0; first < reach.count; first += kBlockNodes) {
      const size_t rows = std::min(kBlockNodes, reach.count - first);
      const float* d_block = d_out + first * kWidth;
      multiply<std::min<int>(MaxLanes, kGradientDepth / 2), false>(
          {d_block, kWidth, 1}, weights.transposed, rows, kWidth, kGradientDepth, d_slots);
      for (size_t row = 0; row < rows; ++row) {
        collect<true>(reach, reach.node(first + row), weights.mix, x, slots + row * kDepth,
                      {d_slots + row * kGradientDepth, gradients.mix, d_x});
      }
      multiply<MaxLanes, true>({slots, 1, kDepth}, d_block, kDepth, rows, kWidth,
                               gradients.stacked);
    }
  }

 private:
  struct Returning {
    float *d_slots, *d_mix, *d_x;
  };

// Unrolled, so that each part of a node's state is a register.
#define IGMC_EACH(index, count) _Pragma("GCC unroll 8") for (int index = 0; index < count; ++index)

  // Fills one node's slots. On the way back it also hands the slots' gradient to the senders.
  template <bool Backward>
  static IGMC_INLINE void collect(const Reach& reach, size_t node, const float* mix, const float* x,
                                  float* __restrict slots, const Returning back) {
    constexpr bool kScatter = Backward && !kFirst;
    const Inbox& inbox = reach.inbox;
    const float scale = inbox.scales[node];
    Vector mixed[kBases][kParts] = {}, d_mixed[kBases][kParts];
    IGMC_EACH(part, kParts) {
      const size_t at = part * kLanes;
      if constexpr (Backward) {
        IGMC_EACH(base, kBases) d_mixed[base][part] = F::at(back.d_slots + base * In + at) * scale;
      }
      F::at(slots + kBases * In + at) = F::at(x + node * In + at);
      if constexpr (kScatter) {
        F::at(back.d_x + node * In + at) += F::at(back.d_slots + kBases * In + at);
      }
    }
    const Inbox::Group* group = inbox.groups.data() + inbox.first_groups[node];
    const Inbox::Group* const last = inbox.groups.data() + inbox.first_groups[node + 1];
    const uint32_t* const senders = reach.senders;
    for (const uint32_t* sender = senders + group[-1].end; group < last; ++group) {
      const float* shares = mix + group->relation * kBases;
      Vector sum[kParts] = {}, d_sum[kParts] = {};
      if constexpr (kScatter) {
        IGMC_EACH(base, kBases) IGMC_EACH(part, kParts) {
          d_sum[part] += d_mixed[base][part] * shares[base];
        }
      }
      if constexpr (kFirst) {
        const float* sums = reach.group_sums + (group - inbox.groups.data()) * In;
        IGMC_EACH(part, kParts) sum[part] = F::at(sums + part * kLanes);
      } else {
        const uint32_t* const end = senders + group->end;
        do {
          const float* source = x + size_t{*sender} * In;
          float* sink = kScatter ? back.d_x + size_t{*sender} * In : nullptr;
          asm("" : "+r"(source), "+r"(sink));  // or GCC works out each part's address afresh
          IGMC_EACH(part, kParts) {
            sum[part] += F::at(source + part * kLanes);
            if constexpr (kScatter) F::at(sink + part * kLanes) += d_sum[part];
          }
        } while (++sender < end);
      }
      IGMC_EACH(base, kBases) {
        const float share = shares[base];
        Vector d_share = {};
        IGMC_EACH(part, kParts) {
          mixed[base][part] += sum[part] * share;
          if constexpr (Backward) d_share += sum[part] * d_mixed[base][part];
        }
        if constexpr (Backward) {
          F::at(back.d_mix + (group->relation * kBases + base) * kMixLanes) += d_share;
        }
      }
    }
    IGMC_EACH(base, kBases) IGMC_EACH(part, kParts) {
      F::at(slots + base * In + part * kLanes) = mixed[base][part] * scale;
    }
  }
#undef IGMC_EACH
};

}  // namespace igmc

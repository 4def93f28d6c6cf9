// Cuts the enclosing subgraph of each pair, in parallel over the pairs.
#pragma once

#include "extract/neighbourhood.hpp"
#include "guide/commons.hpp"
#include "guide/traits.hpp"
#include "packed/packed.hpp"

namespace igmc {

// How the first hop is chosen. The guide also gives each node its inputs.
enum class Selection { kRandom, kGuide };

struct ExtractOptions {
  Bounds bounds;
  Selection selection = Selection::kRandom;
  uint64_t seed = 0;
  int thinned_side = -1;  // none
  Context context{};
};

// Count, then fill: the caller allocates the result once it knows the sizes.
class Extraction {
 public:
  // `times` holds each pair's, with NaN for none, or is empty.
  Extraction(const Graph& graph, Commons& commons, const ExtractOptions& options,
             BySide<Span<const uint32_t>> pairs, size_t threads, Span<const double> times = {});
  ~Extraction();

  const Header& header(size_t pair) const { return results_[pair].header; }

  // All the packed subgraphs without a copy, if they already lie in order; otherwise null. After
  // it succeeds, only the headers are left here.
  std::shared_ptr<uint8_t> hand_over();

  // Writes each pair's packed subgraph at its offset.
  void copy_to(uint8_t* bytes, const int64_t* offsets) const;

  struct Workspace;

 private:
  struct Result {
    Header header;
    size_t worker, offset;
  };

  std::vector<Result> results_;
  std::vector<std::unique_ptr<Workspace>> workspaces_;
};

// The nodes of one pair's subgraph, in their packed order.
BySide<std::vector<uint32_t>> subgraph_nodes(const Graph& graph, Commons& commons,
                                             const ExtractOptions& options, BySide<uint32_t> pair);

}  // namespace igmc

// Finds the edges among chosen nodes, and packs the subgraph.
#pragma once

#include <tuple>

#include "extract/lookup.hpp"
#include "extract/neighbourhood.hpp"
#include "extract/scan.hpp"
#include "packed/packed.hpp"

namespace igmc {

class Inducer {
 public:
  // Takes every edge but the targets' own. If there are more than `max_edges`, first cuts `chosen`
  // to the longest prefix that fits: inner hops first, sides alternating.
  Header induce(const Graph& graph, uint32_t max_edges, Neighbourhood& chosen);

  // Writes the subgraph last induced as header.bytes() bytes.
  void pack(const Header& header, const Neighbourhood& chosen, uint8_t* out) const;

 private:
  template <class Index>
  struct EdgeList {
    Scanner<Index> scanner;
    std::vector<Index> degrees;
    std::vector<Edge<Index>> edges, sparse_edges;
    Lookup<Index> lookup;
  };
  struct FindEdges;

  template <class Index>
  uint8_t* cells_of(const Graph& graph, uint32_t user, Span<const uint32_t> items,
                    EdgeList<Index>& list);
  Header find_edges(const Graph& graph, const Neighbourhood& chosen);
  void list_joining_order(const Neighbourhood& chosen);
  void keep_prefix(size_t count, Neighbourhood& chosen) const;
  size_t prefix_that_fits(const Header& header, uint32_t max_edges);

  std::tuple<EdgeList<uint8_t>, EdgeList<uint16_t>, EdgeList<uint32_t>> lists_;
  std::vector<const Row*> rows_;
  std::vector<const uint8_t*> dense_;
  std::vector<uint32_t> sparse_;  // the places of the users without a dense row
  std::vector<Row> scanned_;
  std::vector<uint8_t> are_scanned_, cells_;
  std::vector<uint32_t> edges_brought_;
  BySide<std::vector<uint32_t>> turns_;  // when each node joins the subgraph
};

}  // namespace igmc

// Sparse subgraphs are mostly leaves, and leaves that hear the same message have the same state in
// every layer. Keeping one of each kind, which then sends for all, is exact and spares the rest.
#pragma once

#include "packed/unpack.hpp"

namespace igmc {

// Only for subgraphs without node inputs.
void merge_twins(Unpacked& subgraph, uint32_t relations, std::vector<uint32_t>& scratch);

}  // namespace igmc

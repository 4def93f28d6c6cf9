// Candidates and their inputs, in parallel over histories.
#pragma once

#include "lists/inputs.hpp"

namespace igmc {

// Which items each history is offered. Never one of its own.
struct Offer {
  size_t count = kShortlist;      // of the most promising
  float novelty = 0;              // which divides promise by popularity to this power
  Span<const uint32_t> excluded;  // from those
  Span<const uint32_t> further;   // offered as well, whatever their promise; distinct
};

struct Candidates {
  std::vector<uint32_t> items;  // the most promising first, then the further ones
  std::vector<uint32_t> raters;
  std::vector<float> obscurity;   // the log of how far its raters fall short of a known item's
  std::vector<float> aversion;    // the share of its likeness to the history that is to dislikes
  std::vector<uint32_t> reasons;  // [items, kReasons]: the history's items, then kNobody
  std::vector<float> inputs;      // [items, inputs]
};

std::vector<Candidates> find_candidates(const Graph& graph, Together& together,
                                        const Reading& reading, const std::vector<Query>& queries,
                                        const Offer& offer, size_t threads);

// For every item: the mean of its two cosines with this one.
std::vector<float> item_likeness(const Graph& graph, Together& together, uint32_t item);

}  // namespace igmc

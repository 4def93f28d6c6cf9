// The ranker's inputs: each candidate's signals, in units that mean the same on any data.
#pragma once

#include <string>

#include "lists/signals.hpp"

namespace igmc {

// A stored ranker records the names that it uses, so inputs may be added but not redefined.
const std::vector<std::string>& list_input_names();

// Writes [candidates, inputs].
void write_list_inputs(const Examiner& examiner, const std::vector<Signals>& candidates,
                       float* out);

}  // namespace igmc

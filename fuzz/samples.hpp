#pragma once

#include "input.hpp"

namespace stipple::fuzz {

struct Sample {
    std::string target;
    Input input;

    const std::string& name() const { return input[0].name; }
};

/// Returns small good files that between them use every feature of every format. Stipple's own writers make
/// those that they can.
const std::vector<Sample>& samples();

} // namespace stipple::fuzz

#pragma once

#include "input.hpp"

#include <stipple/error.hpp>

#include <optional>
#include <span>

namespace stipple::fuzz {

/// An outcome is what the readers of a target made of an input.
struct Outcome {
    /// Each reader has a hash of all that it read, or nothing if it refused the input.
    std::vector<std::optional<std::size_t>> results;
    std::vector<Error> refusals;
    std::vector<std::string> warnings;
};

std::span<const std::string_view> targetNames();

/// Gives an input to every reader of the named target. A broken promise throws std::logic_error, and what a
/// reader throws is let through unless it is an Error. Neither the disk nor the network is touched.
Outcome readWith(std::string_view target, const Input& input);

} // namespace stipple::fuzz

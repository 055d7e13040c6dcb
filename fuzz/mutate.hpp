#pragma once

#include "input.hpp"

#include <random>

namespace stipple::fuzz {

using Random = std::minstd_rand;

/// Changes one file. Most changes are made beneath its compression, and leave its lengths and checksums
/// right.
void mutate(Input& input, Random& random);

/// Applies libFuzzer's own changes, which know no format but learn from what the readers compare.
void mutateBytes(std::string& bytes, std::size_t maxSize);

/// Changes a value, and keeps the text valid. Returns false if it was not.
bool mutateJson(std::string& text, Random& random);

} // namespace stipple::fuzz

#pragma once

#include <optional>
#include <string_view>

// The words of a line of text, which spaces, tabs and carriage returns separate.

namespace stipple::inline formats {

std::string_view trimmed(std::string_view text);

/// Removes the first word from `text` and returns it; empty if there is none.
std::string_view takeWord(std::string_view& text);

/// Reads the whole of `word`, which may be nan or inf.
std::optional<double> parseNumber(std::string_view word);

} // namespace stipple::inline formats

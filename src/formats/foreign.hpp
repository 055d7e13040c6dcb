#pragma once

#include "formats/json.hpp"

#include <functional>
#include <optional>
#include <string>
#include <string_view>

// These functions describe files that people often have and Stipple does not read. Each description follows
// "is" or "holds", and says what to give instead.

namespace stipple::inline formats {

/// Recognises a format by the first bytes of a file.
std::optional<std::string_view> describeForeignContent(std::string_view head);

/// Recognises a format by the object in a meta.json. Several kinds of clip have the images and the index of a
/// SOG.
std::optional<std::string_view> describeForeignIndex(const Json& index);

/// Recognises a format by the path of a file.
std::optional<std::string_view> describeForeignName(std::string_view path);

/// Calls `read`. If that refuses the file or folder `source`, whose names tell what it is, the error says so.
void explainingForeignNames(const std::string& source, const std::function<void()>& read);

} // namespace stipple::inline formats

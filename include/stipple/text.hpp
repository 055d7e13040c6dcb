#pragma once

#include <string>
#include <string_view>

// Stipple's errors and warnings have passed through both of these. Use them for other text that you show.

namespace stipple {

/// Removes the user, password, query and fragment of any URL in a source, or in text that names sources.
std::string withoutSecrets(std::string_view text);

/// Returns text that cannot steer a terminal. Control characters, line breaks and the marks that reorder text
/// are spelt as in JSON (\u001b), and bytes that are not UTF-8 as in C (\x9b).
std::string printable(std::string_view text);

} // namespace stipple

#pragma once

#include <string>

namespace stipple::test {

/// The bytes of these values, one after another.
template <typename... Values>
std::string packed(const Values&... values) {
    std::string bytes;
    (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
    return bytes;
}

} // namespace stipple::test

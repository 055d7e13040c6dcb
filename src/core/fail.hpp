#pragma once

#include <stipple/error.hpp>

#include <fmt/format.h>

#include <utility>

namespace stipple::inline core {

template <typename... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
    throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

} // namespace stipple::inline core

#pragma once

#include <stipple/error.hpp>

#include <fmt/core.h>

#include <utility>

namespace stipple {

template <typename... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
    throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

} // namespace stipple

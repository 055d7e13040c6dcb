#pragma once

#include <cmath>
#include <concepts>

// The C libraries' functions of a float differ in the last bit, and a cook must give the same bytes on every
// system. Worked out as doubles and then rounded, they agree. What reads or cooks splats uses these.

namespace stipple::inline core::rounded {

#define STIPPLE_ROUNDED(name)                                                                                \
    template <std::floating_point T>                                                                         \
    T name(T first, auto... more) {                                                                          \
        return static_cast<T>(std::name(static_cast<double>(first), static_cast<double>(more)...));          \
    }

STIPPLE_ROUNDED(asin)
STIPPLE_ROUNDED(atan2)
STIPPLE_ROUNDED(cos)
STIPPLE_ROUNDED(exp)
STIPPLE_ROUNDED(log)
STIPPLE_ROUNDED(log1p)
STIPPLE_ROUNDED(pow)
STIPPLE_ROUNDED(sin)

#undef STIPPLE_ROUNDED

} // namespace stipple::inline core::rounded

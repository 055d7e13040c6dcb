#pragma once

#include <stipple/error.hpp>

#include <new>

namespace stipple::inline scene {

/// The exception being handled, as one of ours.
inline Error currentError() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return {ErrorKind::limit, "the host ran out of memory"};
    } catch (const std::exception& other) {
        return {ErrorKind::invalidArgument, other.what()};
    }
}

} // namespace stipple::inline scene

#pragma once

#include <stipple/error.hpp>

#include <new>

namespace stipple::inline core {

/// Returns the exception that is being handled as a stipple::Error.
inline Error currentError() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return {ErrorKind::limit, "the host ran out of memory"};
    } catch (const std::exception& other) {
        // Such an error comes from the system or from the application's callback, and is no fault of an
        // argument.
        return {ErrorKind::io, other.what()};
    } catch (...) {
        return {ErrorKind::io, "a callback threw something that is not an exception"};
    }
}

} // namespace stipple::inline core

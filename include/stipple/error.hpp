#pragma once

#include <stdexcept>
#include <string>

namespace stipple {

/// The kind says why a call failed. Later releases may add kinds.
enum class ErrorKind {
    invalidArgument, ///< The caller asked for something impossible.
    io,              ///< A file could not be opened, read or written.
    corrupt,         ///< The data breaks its format's rules, or is cut short.
    unsupported,     ///< The data is of a kind or version that Stipple does not read.
    limit,           ///< A documented limit or the memory available was exceeded.
    device,          ///< There is no usable Vulkan device, or it stopped answering.
    cancelled,       ///< JobControl::isCancelled said so.
    loss,            ///< The result would be visibly wrong. The option `allowLoss` accepts that.
    deviceLost,      ///< The GPU was reset or removed. A new Device may work, with its scenes loaded again.
};

/// A failed call throws an Error. The message names the file and the place in it, where there is one. It is
/// one line, with no secret of a URL and no control character.
class Error : public std::runtime_error {
public:
    Error(ErrorKind kind, const std::string& message);

    ErrorKind kind() const { return kind_; }

private:
    ErrorKind kind_;
};

} // namespace stipple

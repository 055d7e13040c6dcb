#pragma once

#include "core/job.hpp"
#include "io/descriptor.hpp"

#include <vector>

namespace stipple::inline io {

/// Another program, which is fed through its standard input. No shell comes between. It is killed if this
/// object goes before it has ended.
class ChildProcess {
public:
    struct Ending {
        bool hasSucceeded = false;

        /// Says how it ended, with the last of what it printed.
        std::string description;
    };

    /// The first argument is looked for on the PATH. Throws ErrorKind::unsupported, with `remedy`, if it
    /// cannot be started.
    ChildProcess(std::vector<std::string> arguments, std::string_view remedy);
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    ~ChildProcess();

    /// Returns false if the program has stopped reading.
    bool feed(ByteView bytes, const Job& job);

    /// Closes its input, and waits for it.
    Ending finish(const Job& job);

private:
    /// Waits a moment for it to print, or to take more input. Returns false once it has closed its output.
    bool listen(const Job& job);

    std::string name_;
    int id_ = 0;
    Descriptor input_;
    Descriptor output_;
    std::string printed_;
};

} // namespace stipple::inline io

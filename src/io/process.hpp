#pragma once

#include "core/job.hpp"
#include "io/bytes.hpp"

#include <memory>
#include <system_error>
#include <vector>

namespace stipple::inline io {

/// Runs another program, which is fed through its standard input. No shell comes between. It is killed if
/// this object goes before it has ended.
class ChildProcess {
public:
    struct Ending {
        bool hasSucceeded = false;

        /// This says how it ended, with the last of what it printed.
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
    static constexpr int kCancellationPollMs = 50;

    /// This holds what the operating system needs to run it.
    struct Running;

    [[noreturn]] void refuse(std::error_code error, std::string_view remedy) const;
    void hear(std::string_view text);
    Ending endingOf(bool hasSucceeded, std::string_view how);

    std::string name_;
    std::string printed_;
    std::unique_ptr<Running> running_;
};

} // namespace stipple::inline io

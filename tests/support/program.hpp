#pragma once

#include "support/files.hpp"

#include <array>
#include <csignal>
#include <vector>

namespace stipple::test {

struct Outcome {
    /// The exit status, or minus the signal that ended the program.
    int status = 0;

    std::string out;
    std::string err;
};

/// The signals that stop a program, each with the status that it leaves. On Windows any signal kills.
#ifdef _WIN32
inline constexpr std::array kStops{std::pair{SIGTERM, -SIGTERM}};
#else
inline constexpr std::array kStops{std::pair{SIGINT, 130}, std::pair{SIGKILL, -SIGKILL}};
#endif

/// A run of the built `stipple`, or of a program beside it. It is killed if it is not waited for.
/// STIPPLE_TEST_PROGRAM names the `stipple` of another build.
class Program {
public:
    /// `environment` holds NAME=VALUE settings that go before the test's own.
    explicit Program(const std::vector<std::string>& arguments,
                     const std::vector<std::string>& environment = {}, const std::string& name = "stipple");
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;
    ~Program();

    /// Returns once the program has a file open in `folder`, with or without a name, or has ended.
    void waitUntilWritingIn(const std::filesystem::path& folder) const;

    /// What it has written to standard output so far.
    std::string output() const { return readFile(streams_ / "out"); }

    /// Whether it has mapped a library with this in its name. It needs Linux.
    bool hasLoaded(std::string_view library) const;

    void signal(int number) const;
    Outcome wait();

private:
    TempFolder streams_;
#ifdef _WIN32
    void* handle_ = nullptr;
#else
    int id_ = 0;
#endif
};

inline Outcome runProgram(const std::vector<std::string>& arguments,
                          const std::vector<std::string>& environment = {}) {
    return Program(arguments, environment).wait();
}

} // namespace stipple::test

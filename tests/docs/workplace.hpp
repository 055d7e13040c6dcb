#pragma once

#include "support/program.hpp"
#include "support/servers.hpp"

namespace stipple::test {

/// A reader's folder. It holds a small file under each name that the manual uses, and stands in for
/// example.com.
class Workplace {
public:
    /// `directives` are for nginx.
    explicit Workplace(const std::string& directives = {});

    /// Stops at the first command that fails. A viewer is left open for a moment, and must not complain.
    Outcome run(const std::string& script);

    const TempFolder folder;

private:
    std::string directives_;
    std::optional<Nginx> server_;
    std::optional<Program> display_;
};

} // namespace stipple::test

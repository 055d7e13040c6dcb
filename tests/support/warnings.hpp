#pragma once

#include <stipple/job.hpp>

#include <string>

namespace stipple::test {

/// Collects a job's warnings, a line each.
struct Warnings {
    std::string text;

    JobControl control() {
        return {.onWarning = [this](const std::string& message) { text += message + "\n"; }};
    }
};

} // namespace stipple::test

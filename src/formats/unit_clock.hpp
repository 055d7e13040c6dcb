#pragma once

#include "core/job.hpp"

#include <stipple/read.hpp>

namespace stipple::inline formats {

/// Returns how many seconds the clock of the file `name` takes to run from 0 to 1. The file does not say, so
/// there is a warning unless the options do.
inline double secondsOfUnitClock(const std::string& name, const ReadOptions& options, const Job& job) {
    if (!options.duration)
        job.warn(name +
                 ": its clock runs from 0 to 1, which is taken to be 1 second; --duration sets its length");
    return options.duration.value_or(1);
}

} // namespace stipple::inline formats

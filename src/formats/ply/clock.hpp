#pragma once

#include "formats/ply/motion_dialects.hpp"

namespace stipple::inline formats {

/// A clock says how the times in a PLY of moving splats become seconds, and what else its header says of
/// their motion.
struct PlyClock {
    Clip clip;

    /// The clip's clock shows `offset + scale * time`.
    double scale = 1;
    double offset = 0;

    /// The fade is measured on the file's own clock.
    double shortestFade = 0;

    bool usesVelocity = true;
};

/// Takes the statements about the clock out of `comments`. If neither they nor the method settle the clock,
/// it is judged from the splats' times, which `sampleTimes` returns.
PlyClock clockOf(PlyMotionDialect::Method method, std::vector<std::string>& comments,
                 const std::function<std::vector<double>()>& sampleTimes, const ByteSource& source,
                 const ReadOptions& options, const Job& job);

/// Returns the name of the file that, if it is there, overrules the clock of a PLY of the sogst dialect.
std::string clockFileOf(std::string ply);

/// Returns the comments by which a file of the sogst dialect states its clock.
std::vector<std::string> statementsOf(const Clip& clip);

} // namespace stipple::inline formats

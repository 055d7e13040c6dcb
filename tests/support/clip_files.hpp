#pragma once

#include "support/ply_file.hpp"
#include "support/random_splats.hpp"

// Clips in the formats of their trainers, spelled out without the help of the product's readers or writers.

namespace stipple::test {

enum class ClipDialect { splatv, spacetime, superSplat, freeTime, ftgs, sogst, unity, native4d };

inline constexpr std::array kClipDialects{
    ClipDialect::splatv, ClipDialect::spacetime, ClipDialect::superSplat, ClipDialect::freeTime,
    ClipDialect::ftgs,   ClipDialect::sogst,     ClipDialect::unity,      ClipDialect::native4d};

/// Such as "spacetime.ply".
std::string fileNameOf(ClipDialect dialect);

/// Random splats that use every term of the motion but windows. Each lives for a good part of the clip.
Splats randomClip(const RandomSplats& recipe, double duration);

/// Returns what the dialect can hold of a clip: it drops terms and SH, turns fades into windows, and for a
/// .splatv rounds the values to its bytes and half floats.
Splats reducedTo(ClipDialect dialect, Splats clip);

/// These take a clip that the dialect can hold. All but superSplat and sogst have a clock from 0 to 1, so
/// they are to be read with ReadOptions::duration.
std::string clipFile(ClipDialect dialect, const Splats& clip);
PlyFile clipPly(ClipDialect dialect, const Splats& clip);

} // namespace stipple::test

#pragma once

#include "formats/ply/ply.hpp"
#include "formats/splat_streams.hpp"
#include "io/output_set.hpp"

namespace stipple::test {

/// Returns the path.
inline std::string savePly(Splats splats, const std::string& path) {
    OutputSet outputs;
    writePly(*readerOver(std::move(splats)), outputs.create(path), {});
    outputs.commit();
    return path;
}

} // namespace stipple::test

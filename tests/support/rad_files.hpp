#pragma once

#include <cstdint>
#include <string>
#include <vector>

// RAD files, laid out from the format's description and with none of the library's code.

namespace stipple::test {

struct RadArray {
    std::string property;
    std::string encoding;
    std::string bytes;

    /// These are further keys of its JSON, each with a comma before it.
    std::string more;
    bool isDeflated = true;
};

struct RadChunk {
    std::uint64_t count = 0;
    std::vector<RadArray> arrays;

    /// If it has a name, the chunk is not in the .rad, and radChunkFile() gives its bytes.
    std::string filename;
};

/// `base` is the number of splats in the chunks before it.
std::string radChunkFile(const RadChunk& chunk, std::uint64_t base);

/// `more` is further keys of the index, each with a comma before it.
std::string radFile(const std::vector<RadChunk>& chunks, const std::string& more = {});

} // namespace stipple::test

#include "support/rad_files.hpp"

#include "support/packed.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <stdexcept>

namespace stipple::test {
namespace {

std::string padded(std::string bytes) {
    bytes.resize((bytes.size() + 7) / 8 * 8);
    return bytes;
}

std::string header(const std::string& signature, const std::string& json) {
    return signature + packed(static_cast<std::uint32_t>(json.size())) + padded(json);
}

/// A zlib stream is raw deflate between a header of 2 bytes and a checksum of 4.
std::string deflated(const std::string& bytes) {
    uLongf size = compressBound(static_cast<uLong>(bytes.size()));
    std::string stream(size, 0);
    if (compress(reinterpret_cast<Bytef*>(stream.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                 static_cast<uLong>(bytes.size())) != Z_OK)
        throw std::runtime_error("zlib cannot compress");
    return stream.substr(2, size - 6);
}

} // namespace

std::string radChunkFile(const RadChunk& chunk, std::uint64_t base) {
    std::string payload;
    std::vector<std::string> properties;
    for (const RadArray& array : chunk.arrays) {
        const std::string stored = array.isDeflated ? deflated(array.bytes) : array.bytes;
        properties.push_back(fmt::format(R"({{"property":"{}","encoding":"{}","offset":{},"bytes":{}{}{}}})",
                                         array.property, array.encoding, payload.size(), stored.size(),
                                         array.isDeflated ? R"(,"compression":"gz")" : "", array.more));
        payload += padded(stored);
    }
    return header("RADC",
                  fmt::format(R"({{"version":1,"base":{},"count":{},"payloadBytes":{},"properties":[{}]}})",
                              base, chunk.count, payload.size(), fmt::join(properties, ","))) +
           packed(std::uint64_t{payload.size()}) + payload;
}

std::string radFile(const std::vector<RadChunk>& chunks, const std::string& more) {
    std::string body;
    std::vector<std::string> entries;
    std::uint64_t count = 0;
    for (const RadChunk& chunk : chunks) {
        const std::string bytes = radChunkFile(chunk, count);
        count += chunk.count;
        if (chunk.filename.empty()) {
            entries.push_back(fmt::format(R"({{"offset":{},"bytes":{}}})", body.size(), bytes.size()));
            body += bytes;
        } else {
            entries.push_back(
                fmt::format(R"({{"offset":0,"bytes":{},"filename":"{}"}})", bytes.size(), chunk.filename));
        }
    }
    return header(
               "RAD0",
               fmt::format(R"({{"version":1,"type":"gsplat","count":{},"allChunkBytes":{},"chunks":[{}]{}}})",
                           count, body.size(), fmt::join(entries, ","), more)) +
           body;
}

} // namespace stipple::test

#pragma once

#include "io/resource.hpp"
#include "io/temp_file.hpp"

namespace stipple::inline io {

/// Holds bytes that arrive in order and are then read by range. They are in memory while they are few, and
/// then on disk.
class Spool {
public:
    std::uint64_t size() const { return spilled_ ? spilled_->size() : bytes_.size(); }

    void append(ByteView bytes);
    void read(std::uint64_t offset, std::span<std::uint8_t> into) const;

    /// Returns the checksum of the bytes that are in memory.
    std::uint32_t checksum() const;

private:
    Bytes bytes_;
    std::unique_ptr<TempFile> spilled_;
};

/// Returns a file whose bytes are those of `spool`, whatever size `description` gives.
ResourcePtr resourceOver(Spool spool, Resource::Description description);

} // namespace stipple::inline io

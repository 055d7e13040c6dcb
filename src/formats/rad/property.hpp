#pragma once

#include "formats/json.hpp"

namespace stipple::inline formats::rad {

struct Encoding;

/// A property is one array of a RAD chunk. It has `components` values for each of its rows.
class Property {
public:
    /// `json` places the array within `payload`. This reads none of it, but refuses an unknown encoding, and
    /// bytes that are too few for the rows.
    Property(const Json& json, const ByteSourcePtr& payload, std::size_t rows, std::size_t components);

    /// Returns the values row by row. An `oct88r8` rotation gives the x, y and z of its quaternion, whose w
    /// is not negative.
    std::vector<float> read() const;

    /// Works like read() for counts and labels, and returns them exactly.
    std::vector<std::uint32_t> readIntegers() const;

private:
    std::size_t size() const;
    Bytes unpacked() const;

    Json json_;
    ByteSourcePtr stored_;
    const Encoding* encoding_;
    std::size_t rows_;
    std::size_t components_;
};

} // namespace stipple::inline formats::rad

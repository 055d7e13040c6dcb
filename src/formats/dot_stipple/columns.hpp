#pragma once

#include "io/bytes.hpp"

#include <optional>

// Columns of whole numbers are split into planes of bytes, and compressed with Zstandard.

namespace stipple::inline formats::dot_stipple {

class ColumnWriter {
public:
    /// With `strides`, each value is rounded to its own multiple of the step, which the entropy code turns
    /// into fewer bits.
    void add(std::span<const float> values, float step, std::span<const std::int64_t> strides = {});

    /// Stores the numbers as they are.
    void addWhole(std::span<const std::int64_t> numbers, float step);

    Bytes finish(bool isThorough) const;

private:
    void addNumbers(std::span<const std::int64_t> numbers, float base, float step);

    /// The first piece has every column's header. Each later piece has one or more planes.
    std::vector<Bytes> pieces_{1};
};

/// Hands out the columns in turn. Any bytes are safe.
class ColumnReader {
public:
    /// Returns nothing unless the bytes hold `columns` columns of `count` values.
    static std::optional<ColumnReader> open(ByteView bytes, std::size_t columns, std::size_t count);

    /// `values` has room for one column. They all lie within 1e15 of zero.
    void read(std::span<float> values);
    void read(std::span<double> values);

private:
    template <typename Value>
    void readAs(std::span<Value> values);

    Bytes unpacked_;
    std::size_t nextHeader_ = 0;
    std::size_t nextPlane_ = 0;
};

} // namespace stipple::inline formats::dot_stipple

#pragma once

#include "formats/ply/header.hpp"

namespace stipple::inline formats {

double loadPlyValue(const std::uint8_t* from, PlyType type, PlyEncoding encoding);

/// Stores little-endian. An integer type gets the nearest value that it has.
void storePlyValue(std::uint8_t* to, PlyType type, double value);

/// Walks through rows that cannot be addressed because their size varies: text, and binary rows with lists.
class PlyRowScanner {
public:
    /// Starts at the first row of `element`, which is one of the header's.
    PlyRowScanner(ByteSourcePtr source, const PlyHeader& header, const PlyElement& element);

    /// Returns the offset in the file of the next row.
    std::uint64_t offset() const { return bufferOffset_ + used_; }

    /// Returns the next row's values, one per property. A list gives its length.
    std::span<const double> nextRow(const PlyElement& element);

    /// Steps past all rows of the element that comes next.
    void skipRows(const PlyElement& element);

    /// Appends the next row to `to`, in binary and little-endian.
    void copyRow(const PlyElement& element, Bytes& to);

private:
    void scanText(const PlyElement& element);
    void scanBinary(const PlyElement& element);
    double takeValue(PlyType type);
    double copied(double value, PlyType type);
    std::string_view takeLine();
    void skip(std::uint64_t count);
    void refill();

    ByteSourcePtr source_;
    PlyEncoding encoding_;
    Bytes buffer_;
    std::uint64_t bufferOffset_;
    std::size_t used_ = 0;
    std::uint64_t row_ = 0;
    const PlyElement* element_ = nullptr; ///< `row_` counts its rows. The pointer is only compared.
    std::vector<double> values_;
    Bytes* copy_ = nullptr;
};

} // namespace stipple::inline formats

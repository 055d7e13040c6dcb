#include "formats/ply/rows.hpp"

#include "core/fail.hpp"
#include "formats/words.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace stipple::inline formats {
namespace {

/// The buffer's size also limits a line of text.
constexpr std::size_t kBufferBytes = 1 << 20;

bool isListLength(double value) {
    return value >= 0 && value <= UINT32_MAX;
}

template <typename T>
void storeAs(std::uint8_t* to, double value) {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::is_integer)
        value = std::isnan(value) ? 0 : std::clamp<double>(std::round(value), Limits::min(), Limits::max());
    store(to, static_cast<T>(value));
}

} // namespace

double loadPlyValue(const std::uint8_t* from, PlyType type, PlyEncoding encoding) {
    std::array<std::uint8_t, 8> swapped{};
    if (encoding == PlyEncoding::bigEndian) {
        std::reverse_copy(from, from + std::min(sizeOf(type), swapped.size()), swapped.begin());
        from = swapped.data();
    }
    switch (type) {
    case PlyType::i8:
        return load<std::int8_t>(from);
    case PlyType::u8:
        return *from;
    case PlyType::i16:
        return load<std::int16_t>(from);
    case PlyType::u16:
        return load<std::uint16_t>(from);
    case PlyType::i32:
        return load<std::int32_t>(from);
    case PlyType::u32:
        return load<std::uint32_t>(from);
    case PlyType::f32:
        return load<float>(from);
    case PlyType::f64:
        break;
    }
    return load<double>(from);
}

void storePlyValue(std::uint8_t* to, PlyType type, double value) {
    constexpr std::array kStores{storeAs<std::int8_t>,   storeAs<std::uint8_t>, storeAs<std::int16_t>,
                                 storeAs<std::uint16_t>, storeAs<std::int32_t>, storeAs<std::uint32_t>,
                                 storeAs<float>,         storeAs<double>};
    kStores[static_cast<std::size_t>(type)](to, value);
}

PlyRowScanner::PlyRowScanner(ByteSourcePtr source, const PlyHeader& header, const PlyElement& element)
    : source_(std::move(source)), encoding_(header.encoding), bufferOffset_(header.size) {
    for (const PlyElement* earlier = header.elements.data(); earlier != &element; ++earlier)
        skipRows(*earlier);
}

void PlyRowScanner::skipRows(const PlyElement& element) {
    if (element.properties.empty() || (encoding_ != PlyEncoding::ascii && !element.hasLists))
        return skip(element.count * element.rowSize);
    for (std::uint64_t row = 0; row < element.count; ++row)
        nextRow(element);
}

void PlyRowScanner::copyRow(const PlyElement& element, Bytes& to) {
    copy_ = &to;
    nextRow(element);
    copy_ = nullptr;
}

double PlyRowScanner::copied(double value, PlyType type) {
    if (copy_) {
        copy_->resize(copy_->size() + sizeOf(type));
        storePlyValue(copy_->data() + copy_->size() - sizeOf(type), type, value);
    }
    return value;
}

std::span<const double> PlyRowScanner::nextRow(const PlyElement& element) {
    values_.clear();
    row_ = std::exchange(element_, &element) == &element ? row_ + 1 : 1;
    if (encoding_ == PlyEncoding::ascii)
        scanText(element);
    else
        scanBinary(element);
    return values_;
}

void PlyRowScanner::scanText(const PlyElement& element) {
    const auto refuse = [&](const std::string& complaint) {
        fail(ErrorKind::corrupt, "{}: row {} of \"{}\" {}", source_->name(), row_, element.name, complaint);
    };
    std::string_view line;
    while (line.find_first_not_of(" \t\r") == std::string_view::npos) {
        if (offset() == source_->size())
            refuse("is missing: the file is cut short");
        line = takeLine();
    }
    const auto takeNumber = [&](const PlyProperty& property) {
        const std::string_view word = takeWord(line);
        const auto value = parseNumber(word);
        if (word.empty())
            refuse("is cut short before " + property.name);
        if (!value)
            refuse(fmt::format("has {:?} for {}, which is not a number", word.substr(0, 40), property.name));
        return *value;
    };
    for (const PlyProperty& property : element.properties) {
        values_.push_back(copied(takeNumber(property), property.listCountType.value_or(property.type)));
        for (int item = 0; property.listCountType && item < values_.back(); ++item)
            copied(takeNumber(property), property.type);
    }
    if (!takeWord(line).empty())
        refuse("has more values than the header has properties");
}

void PlyRowScanner::scanBinary(const PlyElement& element) {
    for (const PlyProperty& property : element.properties) {
        const double value = values_.emplace_back(takeValue(property.listCountType.value_or(property.type)));
        if (!property.listCountType)
            continue;
        if (!isListLength(value))
            fail(ErrorKind::corrupt, "{}: row {} of \"{}\" has a list of length {}", source_->name(), row_,
                 element.name, value);
        const auto length = static_cast<std::uint64_t>(value);
        for (std::uint64_t item = 0; copy_ && item < length; ++item)
            takeValue(property.type);
        skip(copy_ ? 0 : length * sizeOf(property.type));
    }
}

double PlyRowScanner::takeValue(PlyType type) {
    if (buffer_.size() - used_ < sizeOf(type)) {
        source_->requireRange(offset(), sizeOf(type));
        refill();
    }
    used_ += sizeOf(type);
    return copied(loadPlyValue(&buffer_[used_ - sizeOf(type)], type, encoding_), type);
}

std::string_view PlyRowScanner::takeLine() {
    std::size_t end = asText(buffer_).find('\n', used_);
    if (end == std::string_view::npos) {
        refill();
        end = std::min(asText(buffer_).find('\n'), buffer_.size());
        if (end == kBufferBytes)
            fail(ErrorKind::limit, "{}: the line at offset {} is longer than the limit of {} bytes",
                 source_->name(), offset(), kBufferBytes);
    }
    const std::string_view line = asText(buffer_).substr(used_, end - used_);
    used_ = std::min(end + 1, buffer_.size());
    return line;
}

void PlyRowScanner::skip(std::uint64_t count) {
    source_->requireRange(offset(), count);
    if (count <= buffer_.size() - used_) {
        used_ += count;
        return;
    }
    bufferOffset_ = offset() + count;
    buffer_.clear();
    used_ = 0;
}

void PlyRowScanner::refill() {
    bufferOffset_ = offset();
    used_ = 0;
    buffer_.resize(std::min<std::uint64_t>(kBufferBytes, source_->size() - bufferOffset_));
    source_->read(bufferOffset_, buffer_);
}

} // namespace stipple::inline formats

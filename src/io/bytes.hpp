#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace stipple::inline io {

static_assert(std::endian::native == std::endian::little, "files are read and written in the host's order");

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

/// Returns the little-endian value at an address of any alignment.
template <typename T>
T load(const std::uint8_t* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <typename T>
void store(std::uint8_t* to, const T& value) {
    std::memcpy(to, &value, sizeof value);
}

template <typename T>
void appendValue(Bytes& bytes, const T& value) {
    bytes.resize(bytes.size() + sizeof value);
    store(bytes.data() + bytes.size() - sizeof value, value);
}

/// Returns the memory of a string, vector, array or span.
template <typename Range>
ByteView asBytes(const Range& range) {
    return {reinterpret_cast<const std::uint8_t*>(std::data(range)),
            std::size(range) * sizeof(*std::data(range))};
}

template <typename Range>
std::span<std::uint8_t> asWritableBytes(Range&& range) {
    return {reinterpret_cast<std::uint8_t*>(std::data(range)), std::size(range) * sizeof(*std::data(range))};
}

inline std::string_view asText(ByteView bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

} // namespace stipple::inline io

#include "formats/rad/property.hpp"

#include "core/rounded.hpp"
#include "formats/quantise.hpp"
#include "io/compression.hpp"

#include <fmt/format.h>
#include <glm/geometric.hpp>
#include <glm/gtc/packing.hpp>

#include <numeric>

namespace stipple::inline formats::rad {

struct Encoding {
    enum class Number { real, logarithm, integer, rangedByte, signedByte, logarithmByte, rotation };

    enum class Layout {
        /// All values of component 0 come first, then all of component 1, and so on.
        plain,

        /// The first bytes of all those values come first, then the second bytes, and so on.
        bytePlanes,

        /// Each byte is the difference from the one before it in its component.
        differences,
    };

    std::string_view name;
    std::size_t size;
    Number number;
    Layout layout = Layout::plain;
};

namespace {

using enum Encoding::Number;
using enum Encoding::Layout;

constexpr auto kEncodings = std::to_array<Encoding>({
    {"f32", 4, real},
    {"f16", 2, real},
    {"f32_lebytes", 4, real, bytePlanes},
    {"f16_lebytes", 2, real, bytePlanes},
    {"ln_f16", 2, logarithm},
    {"u16", 2, integer},
    {"u32", 4, integer},
    {"r8", 1, rangedByte},
    {"r8_delta", 1, rangedByte, differences},
    {"s8", 1, signedByte},
    {"s8_delta", 1, signedByte, differences},
    {"ln_0r8", 1, logarithmByte},
    {"oct88r8", 1, rotation},
});

const Encoding* encodingNamed(const Json& name) {
    for (const Encoding& encoding : kEncodings)
        if (encoding.name == name.text())
            return &encoding;
    name.refuse(fmt::format("is {:?}, an encoding that cannot be read", name.text()), ErrorKind::unsupported);
}

Bytes joinBytePlanes(const Bytes& planes, std::size_t valueSize) {
    Bytes joined(planes.size());
    const std::size_t count = planes.size() / valueSize;
    for (std::size_t plane = 0; plane < valueSize; ++plane)
        for (std::size_t i = 0; i < count; ++i)
            joined[i * valueSize + plane] = planes[plane * count + i];
    return joined;
}

/// Returns what each of the 256 bytes stands for.
std::array<float, 256> tableOf(Encoding::Number number, const Json& property) {
    const double max = property["max"].number();
    const double min = number == signedByte ? -max : property["min"].number();
    std::array<float, 256> table{};
    for (int byte = 0; byte < 256; ++byte) {
        if (number == rangedByte)
            table[byte] = static_cast<float>(std::lerp(min, max, byte / 255.0));
        else if (number == signedByte)
            table[byte] = static_cast<float>(static_cast<std::int8_t>(byte) * max / 127);
        else if (byte > 0)
            table[byte] = static_cast<float>(std::exp(std::lerp(min, max, (byte - 1) / 254.0)));
    }
    return table;
}

/// Each rotation is an axis in octahedral coordinates, and an angle of up to half a turn.
std::vector<float> decodeRotations(const Bytes& bytes) {
    std::vector<float> values(bytes.size());
    for (std::size_t i = 0; i < bytes.size(); i += 3) {
        const float x = 2 * unitFromByte(bytes[i]) - 1;
        const float y = 2 * unitFromByte(bytes[i + 1]) - 1;
        const float z = 1 - std::abs(x) - std::abs(y);
        const float fold = std::max(-z, 0.0F);
        const glm::vec3 axis =
            glm::normalize(glm::vec3(x - std::copysign(fold, x), y - std::copysign(fold, y), z));
        const float sine = rounded::sin(std::numbers::pi_v<float> / 2 * unitFromByte(bytes[i + 2]));
        for (int component = 0; component < 3; ++component)
            values[i + component] = sine * axis[component];
    }
    return values;
}

/// Calls `decode` on the address of each value of a plain layout, and returns the results row by row.
template <typename Decode>
auto byRows(const Bytes& bytes, std::size_t valueSize, std::size_t components, const Decode& decode) {
    std::vector<decltype(decode(bytes.data()))> values(bytes.size() / valueSize);
    const std::size_t rows = values.size() / components;
    for (std::size_t row = 0; row < rows; ++row)
        for (std::size_t component = 0; component < components; ++component)
            values[row * components + component] = decode(&bytes[(component * rows + row) * valueSize]);
    return values;
}

float loadHalf(const std::uint8_t* from) {
    return glm::unpackHalf1x16(load<std::uint16_t>(from));
}

} // namespace

Property::Property(const Json& json, const ByteSourcePtr& payload, std::size_t rows, std::size_t components)
    : json_(json), stored_(sliceOf(payload, json["offset"].count(), json["bytes"].count())),
      encoding_(encodingNamed(json["encoding"])), rows_(rows), components_(components) {
    const auto compression = json.find("compression");
    if (compression && compression->text() != "gz")
        compression->refuse(fmt::format("is {:?}, which cannot be read", compression->text()),
                            ErrorKind::unsupported);
    if (encoding_->number == rotation && json["property"].text() != "orientation")
        json.refuse("is encoded as a rotation, but is not the orientation");

    // No writer makes data twice as long by deflating it, and that bound keeps what is read small.
    constexpr std::size_t kBlockHeaderBytes = 1024;
    const bool fits = compression ? size() / GzipDecompressor::kMaxRatio <= stored_->size() &&
                                        stored_->size() <= 2 * size() + kBlockHeaderBytes
                                  : stored_->size() == size();
    if (!fits)
        json.refuse(fmt::format("has {} bytes, which cannot be those of {} rows", stored_->size(), rows));
}

std::size_t Property::size() const {
    return rows_ * components_ * encoding_->size;
}

/// Returns the bytes in the plain layout.
Bytes Property::unpacked() const {
    Bytes bytes = stored_->read(0, stored_->size());
    if (json_.has("compression")) {
        std::optional<Bytes> inflated = fromDeflate(bytes, size());
        if (!inflated)
            json_.refuse(fmt::format("is damaged: it does not unpack to the {} bytes of its rows", size()));
        bytes = *std::move(inflated);
    }
    if (encoding_->layout == bytePlanes)
        return joinBytePlanes(bytes, encoding_->size);
    if (encoding_->layout == differences) {
        for (std::size_t component = 0; component < components_; ++component) {
            const std::span run = std::span(bytes).subspan(component * rows_, rows_);
            std::partial_sum(run.begin(), run.end(), run.begin());
        }
    }
    return bytes;
}

std::vector<float> Property::read() const {
    const auto each = [&](const auto& decode) {
        return byRows(unpacked(), encoding_->size, components_, decode);
    };
    if (encoding_->number == real)
        return encoding_->size == 4 ? each(load<float>) : each(loadHalf);
    if (encoding_->number == logarithm)
        return each([](const std::uint8_t* from) { return rounded::exp(loadHalf(from)); });
    if (encoding_->number == rotation)
        return decodeRotations(unpacked());
    if (encoding_->number == integer)
        json_.refuse("must not be encoded as whole numbers");
    const std::array<float, 256> table = tableOf(encoding_->number, json_);
    return each([&](const std::uint8_t* from) { return table[*from]; });
}

std::vector<std::uint32_t> Property::readIntegers() const {
    if (encoding_->number != integer)
        json_.refuse("must be encoded as u16 or u32");
    return byRows(unpacked(), encoding_->size, components_, [&](const std::uint8_t* from) {
        return encoding_->size == 4 ? load<std::uint32_t>(from) : std::uint32_t{load<std::uint16_t>(from)};
    });
}

} // namespace stipple::inline formats::rad

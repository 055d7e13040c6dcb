#include "formats/gltf/meshopt.hpp"

#include "formats/quantise.hpp"

#include <fmt/format.h>
#include <meshoptimizer.h>

#include <limits>

namespace stipple::inline formats::gltf {
namespace {

constexpr std::uint64_t kMaxStride = 256;

/// Attributes in the second version of their encoding start with this byte.
constexpr std::uint8_t kAttributesVersion1 = 0xA1;
constexpr bool kLibraryReadsVersion1 = MESHOPTIMIZER_VERSION >= 230;

/// Turns YCoCg and alpha into RGBA. The highest set bit of the alpha tells how many bits the others use.
template <typename Channel>
void decodeColours(std::span<std::uint8_t> bytes) {
    using Signed = std::make_signed_t<Channel>;
    constexpr std::uint32_t kWhite = std::numeric_limits<Channel>::max();
    for (std::size_t at = 0; at < bytes.size(); at += 4 * sizeof(Channel)) {
        auto colour = load<std::array<Channel, 4>>(&bytes[at]);
        const int storedWhite = (1 << std::bit_width(colour[3] | 1U)) - 1;
        const int luma = colour[0];
        const auto orange = static_cast<Signed>(colour[1]);
        const auto green = static_cast<Signed>(colour[2]);
        const int alpha = colour[3] & (storedWhite >> 1);
        const std::array rgba{luma + orange - green, luma + green, luma - orange - green,
                              2 * alpha + alpha % 2};
        const float scale = static_cast<float>(kWhite) / static_cast<float>(storedWhite);
        for (std::size_t i = 0; i < 4; ++i)
            colour[i] = static_cast<Channel>(roundInto(static_cast<float>(rgba[i]) * scale, kWhite));
        store(&bytes[at], colour);
    }
}

/// Debian 12's meshoptimizer lacks only the colour filter.
void decodeFilterColour(void* items, std::size_t count, std::size_t stride) {
    const std::span bytes(static_cast<std::uint8_t*>(items), count * stride);
    if (stride == 4)
        decodeColours<std::uint8_t>(bytes);
    else
        decodeColours<std::uint16_t>(bytes);
}

// The library asserts that it is given only what these tables allow.

struct Mode {
    std::string_view name;
    int (*decode)(void* items, std::size_t count, std::size_t stride, const unsigned char* packed,
                  std::size_t size);
    std::size_t strideStep, maxStride, countStep;
};

constexpr auto kModes = std::to_array<Mode>({{"ATTRIBUTES", meshopt_decodeVertexBuffer, 4, kMaxStride, 1},
                                             {"TRIANGLES", meshopt_decodeIndexBuffer, 2, 4, 3},
                                             {"INDICES", meshopt_decodeIndexSequence, 2, 4, 1}});

struct Filter {
    std::string_view name;
    void (*decode)(void* items, std::size_t count, std::size_t stride);
    std::size_t strideStep, maxStride;
};

constexpr auto kFilters = std::to_array<Filter>({{"NONE", nullptr, 1, kMaxStride},
                                                 {"OCTAHEDRAL", meshopt_decodeFilterOct, 4, 8},
                                                 {"QUATERNION", meshopt_decodeFilterQuat, 8, 8},
                                                 {"EXPONENTIAL", meshopt_decodeFilterExp, 4, kMaxStride},
                                                 {"COLOR", decodeFilterColour, 4, 8}});

/// Refuses a name that is not in the table, or whose entry does not take this stride.
template <typename Entry, std::size_t N>
const Entry& entryFor(const std::array<Entry, N>& table, const Json& name, std::size_t stride) {
    for (const Entry& entry : table) {
        if (entry.name != name.text())
            continue;
        if (stride == 0 || stride % entry.strideStep != 0 || stride > entry.maxStride)
            name.refuse(fmt::format("is {}, which cannot have a byteStride of {}", entry.name, stride));
        return entry;
    }
    name.refuse(fmt::format("is {:?}, which cannot be read", name.text()), ErrorKind::unsupported);
}

} // namespace

std::uint64_t meshoptSize(const Json& extension) {
    return extension["count"].count(UINT32_MAX) * extension["byteStride"].count(kMaxStride);
}

Bytes decodeMeshopt(const Json& extension, ByteView packed) {
    const std::size_t count = extension["count"].count();
    const std::size_t stride = extension["byteStride"].count();
    const Mode& mode = entryFor(kModes, extension["mode"], stride);
    const Filter& filter =
        extension.has("filter") ? entryFor(kFilters, extension["filter"], stride) : kFilters[0];
    const bool holdsAttributes = &mode == kModes.data();
    if (count == 0 || count % mode.countStep != 0)
        extension["count"].refuse(fmt::format("is {}, which {} cannot have", count, mode.name));
    if (filter.decode && !holdsAttributes)
        extension["filter"].refuse("is only for ATTRIBUTES");
    if (!kLibraryReadsVersion1 && holdsAttributes && !packed.empty() && packed[0] == kAttributesVersion1)
        extension.refuse("has attributes in version 1 of their encoding, which needs a Stipple that is built "
                         "with meshoptimizer 0.23 or later; or export the file with EXT_meshopt_compression",
                         ErrorKind::unsupported);

    Bytes bytes(meshoptSize(extension));
    if (mode.decode(bytes.data(), count, stride, packed.data(), packed.size()) != 0)
        extension.refuse(
            fmt::format("is damaged: its {} bytes do not unpack to {} items", packed.size(), count));
    if (filter.decode)
        filter.decode(bytes.data(), count, stride);
    return bytes;
}

} // namespace stipple::inline formats::gltf

#include "core/bake.hpp"
#include "core/colour.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "core/rounded.hpp"
#include "core/splat_arrays.hpp"
#include "formats/gltf/gltf.hpp"
#include "formats/quantise.hpp"
#include "formats/splat_streams.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <deque>

namespace stipple::inline formats {
namespace {

using namespace gltf;

/// A GLB states its length in 32 bits. The rest is room for the JSON.
constexpr std::uint64_t kMaxBufferBytes = UINT32_MAX - (1 << 16);
constexpr std::size_t kMaxCopyrightBytes = 1 << 13;

/// The colour is for viewers that draw points. Core glTF wants it in linear light.
std::array<std::uint8_t, 4> pointColour(const Splat& splat) {
    const auto linear = [&](int channel) {
        return roundToByte(255 * linearFromSrgb(colourFromDc(splat.dc[channel])));
    };
    return {linear(0), linear(1), linear(2), roundToByte(255 * splat.opacity)};
}

/// An attribute's values wait on disk until the count, and so their place, is known.
struct Attribute {
    template <typename Value>
    Attribute(const TempFile& beside, std::string attributeName, std::string_view accessorType,
              const Value& valueOf)
        : name(std::move(attributeName)), type(accessorType), values(beside.name()),
          append([this, valueOf](const Splats& batch) {
              std::vector<decltype(valueOf(batch.items[0], {}))> column(batch.size());
              for (std::size_t i = 0; i < batch.size(); ++i)
                  column[i] = valueOf(batch.items[i], batch.shOf(i));
              values.append(asBytes(column));
          }) {}

    std::string name;
    std::string type;
    TempFile values;
    std::function<void(const Splats&)> append;
};

/// Returns the bytes that a splat takes in the attributes of addAttributes().
std::uint64_t bytesPerSplat(int shDegree) {
    return 60 + 12 * shCoefficientCount(shDegree);
}

void addAttributes(std::deque<Attribute>& attributes, const TempFile& file, int shDegree) {
    using Sh = std::span<const float>;
    constexpr std::string_view kScalar = R"("type":"SCALAR","componentType":5126)";
    constexpr std::string_view kVec3 = R"("type":"VEC3","componentType":5126)";
    constexpr std::string_view kVec4 = R"("type":"VEC4","componentType":5126)";
    constexpr std::string_view kRgba = R"("type":"VEC4","componentType":5121,"normalized":true)";
    const std::string prefix = std::string(kExtension) + ":";

    attributes.emplace_back(file, "POSITION", kVec3, [](const Splat& splat, Sh) { return splat.position; });
    attributes.emplace_back(file, "COLOR_0", kRgba,
                            [](const Splat& splat, Sh) { return pointColour(splat); });
    attributes.emplace_back(file, prefix + "ROTATION", kVec4, [](const Splat& splat, Sh) {
        const auto [w, x, y, z] = splat.rotation;
        return std::array{x, y, z, w};
    });
    attributes.emplace_back(file, prefix + "SCALE", kVec3, [](const Splat& splat, Sh) {
        const auto [x, y, z] = splat.logScale;
        return std::array{rounded::exp(x), rounded::exp(y), rounded::exp(z)};
    });
    attributes.emplace_back(file, prefix + "OPACITY", kScalar,
                            [](const Splat& splat, Sh) { return std::min(splat.opacity, 1.0F); });
    attributes.emplace_back(file, shAttributeName(0), kVec3, [](const Splat& splat, Sh) { return splat.dc; });
    for (std::size_t k = 0; k < shCoefficientCount(shDegree); ++k)
        attributes.emplace_back(file, shAttributeName(k + 1), kVec3, [k](const Splat&, Sh sh) {
            return std::array{sh[3 * k], sh[3 * k + 1], sh[3 * k + 2]};
        });
}

bool needsTurning(const Capture& capture) {
    return capture.up && *capture.up != kUsualUp && !capture.isPosed;
}

std::string assetOf(Capture capture) {
    nlohmann::ordered_json asset{{"version", "2.0"}, {"generator", "Stipple"}};
    if (const std::vector<std::string> credits = creditsOf(capture); !credits.empty())
        asset["copyright"] = fmt::to_string(fmt::join(credits, "\n")).substr(0, kMaxCopyrightBytes);
    // glTF has its own ways to state the origin and the usual up.
    capture.origin = {};
    if (capture.up == kUsualUp && !capture.view.isUpConfirmed)
        capture.up.reset();
    if (const std::vector<std::string> statements = statementsOf(capture); !statements.empty())
        asset["extras"][kOwnExtras] = {{"comments", statements}, {"stoodUpright", needsTurning(capture)}};
    return asset.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

std::string describe(const std::deque<Attribute>& attributes, std::uint64_t count, const Bounds& bounds,
                     const Vec3& origin, const std::string& asset) {
    std::vector<std::string> names, accessors, views;
    std::uint64_t offset = 0;
    for (const Attribute& attribute : attributes) {
        const std::string range = names.empty()
                                      ? fmt::format(R"(,"min":[{}],"max":[{}])", fmt::join(bounds.min, ","),
                                                    fmt::join(bounds.max, ","))
                                      : "";
        names.push_back(fmt::format(R"("{}":{})", attribute.name, views.size()));
        accessors.push_back(fmt::format(R"({{"bufferView":{},"count":{},{}{}}})", views.size(), count,
                                        attribute.type, range));
        views.push_back(fmt::format(R"({{"buffer":0,"byteOffset":{},"byteLength":{},"target":34962}})",
                                    offset, attribute.values.size()));
        offset += attribute.values.size();
    }
    const std::string translation =
        origin == Vec3{} ? "" : fmt::format(R"(,"translation":[{}])", fmt::join(origin, ","));
    return fmt::format(
        R"({{"asset":{6},"extensionsUsed":["{0}"],)"
        R"("scene":0,"scenes":[{{"nodes":[0]}}],"nodes":[{{"mesh":0{1}}}],)"
        R"("meshes":[{{"primitives":[{{"mode":0,"attributes":{{{2}}},)"
        R"("extensions":{{"{0}":{{"kernel":"ellipse","colorSpace":"srgb_rec709_display"}}}}}}]}}],)"
        R"("accessors":[{3}],"bufferViews":[{4}],"buffers":[{{"byteLength":{5}}}]}})",
        kExtension, translation, fmt::join(names, ","), fmt::join(accessors, ","), fmt::join(views, ","),
        offset, asset);
}

} // namespace

Bytes gltf::headOfGlb(std::string json, std::uint64_t bufferBytes) {
    json.resize((json.size() + 3) / 4 * 4, ' ');
    const auto jsonBytes = static_cast<std::uint32_t>(json.size());
    const auto binaryBytes = static_cast<std::uint32_t>(bufferBytes);
    Bytes head(28 + json.size());
    store(head.data(), std::array{kMagic, 2U, 28 + jsonBytes + binaryBytes, jsonBytes, kJsonChunk});
    std::ranges::copy(json, head.begin() + 20);
    store(&head[20 + json.size()], std::array{binaryBytes, kBinaryChunk});
    return head;
}

std::uint64_t mostGlbSplats(int shDegree) {
    return kMaxBufferBytes / bytesPerSplat(shDegree);
}

void writeGlb(SplatReader& reader, TempFile& file, const Job& job) {
    std::deque<Attribute> attributes;
    addAttributes(attributes, file, reader.header().shDegree);
    const Capture& capture = reader.header().capture;
    const Transform toGltf = needsTurning(capture) ? kAxisChange * uprightTurn(*capture.up) : kAxisChange;
    std::uint64_t count = 0;
    Bounds bounds;
    forEachBatch(reader, job.part(0, 0.6), [&](Splats& batch) {
        batch.origin = {};
        bakeTransform(batch, toGltf);
        bounds.include(boundsOf(batch));
        count += batch.size();
        parallelTasks(attributes.size(), [&](std::size_t i) { attributes[i].append(batch); });
    });

    const std::uint64_t bufferBytes = count * bytesPerSplat(reader.header().shDegree);
    file.append(headOfGlb(describe(attributes, count, bounds, toGltf.apply(capture.origin), assetOf(capture)),
                          bufferBytes));
    for (Attribute& attribute : attributes) {
        job.part(0.6, 1).progress(static_cast<double>(file.size()) / static_cast<double>(bufferBytes + 1));
        file.appendFrom(attribute.values, 0, attribute.values.size());
        attribute.values.discard(0, attribute.values.size());
    }
}

} // namespace stipple::inline formats

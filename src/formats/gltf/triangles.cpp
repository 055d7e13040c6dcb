#include "formats/gltf/triangles.hpp"

#include "formats/gltf/gltf.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace stipple::inline formats::gltf {
namespace {

constexpr std::uint64_t kList = 4;
constexpr std::uint64_t kStrip = 5;
constexpr std::uint64_t kFan = 6;

constexpr std::size_t kItemsPerRead = 1 << 16;

/// Unused vertices are read through, unless there are this many in a row.
constexpr std::uint32_t kSkippedGap = 32;

std::vector<std::uint32_t> countingTo(std::size_t count) {
    std::vector<std::uint32_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0U);
    return numbers;
}

/// Returns the vertices that are used, ascending, and makes `corners` count those alone.
std::vector<std::uint32_t> keepUsedVertices(std::vector<std::uint32_t>& corners) {
    std::vector<std::uint32_t> used = corners;
    std::ranges::sort(used);
    used.erase(std::unique(used.begin(), used.end()), used.end());
    for (std::uint32_t& corner : corners)
        corner = static_cast<std::uint32_t>(std::ranges::lower_bound(used, corner) - used.begin());
    return used;
}

std::uint8_t toByte(float value) {
    return static_cast<std::uint8_t>(value > 0 ? std::lround(255 * std::min(value, 1.0F)) : 0);
}

} // namespace

bool isSplats(const Json& primitive) {
    return extensionOf(primitive, kExtension) || extensionOf(primitive, kDraftSpzExtension);
}

bool isTriangles(const Json& primitive) {
    const std::uint64_t mode = primitive.countOr("mode", kList);
    return mode >= kList && mode <= kFan && !isSplats(primitive) && primitive["attributes"].has("POSITION");
}

Triangles::Triangles(Document& document, const Json& primitive, Surface surface)
    : json_(primitive), surface_(std::move(surface)), mode_(primitive.countOr("mode", kList)),
      position_(document.accessor(primitive["attributes"]["POSITION"], 3)) {
    const auto open = [&](const std::string& name, std::size_t components) -> std::optional<Accessor> {
        const auto index = primitive["attributes"].find(name);
        if (!index)
            return std::nullopt;
        Accessor accessor = document.accessor(*index, components);
        if (accessor.count() != position_.count())
            index->refuse(fmt::format("has {} items for {} positions", accessor.count(), position_.count()));
        return accessor;
    };
    normal_ = open("NORMAL", 3);
    uv_ = open(surface_.uvAttribute, 2);
    color_ = open("COLOR_0", 3);
    if (const auto index = primitive.find("indices")) {
        indices_ = document.accessor(*index, 1);
        if (!indices_->holdsIndices())
            index->refuse("must be an accessor of unsigned whole numbers");
    }
}

std::uint64_t Triangles::count() const {
    return mode_ == kList ? storedCorners() / 3 : std::max<std::uint64_t>(storedCorners(), 2) - 2;
}

std::uint64_t Triangles::maxVertices() const {
    return normal_ ? std::min(position_.count(), 3 * count()) : 3 * count();
}

std::vector<std::uint32_t> Triangles::readCorners() const {
    std::vector<std::uint32_t> stored = countingTo(storedCorners());
    for (std::size_t first = 0; indices_ && first < stored.size(); first += kItemsPerRead)
        std::ranges::copy(indices_->readIndices(first, std::min(kItemsPerRead, stored.size() - first)),
                          &stored[first]);
    for (const std::uint32_t index : stored)
        if (index >= position_.count())
            json_.refuse(fmt::format("has the index {}, but only {} vertices", index, position_.count()));
    if (mode_ == kList) {
        stored.resize(3 * count());
        return stored;
    }
    std::vector<std::uint32_t> corners;
    corners.reserve(3 * count());
    for (std::size_t i = 0; i < count(); ++i) {
        if (mode_ == kStrip)
            corners.insert(corners.end(), {stored[i], stored[i + 1 + i % 2], stored[i + 2 - i % 2]});
        else
            corners.insert(corners.end(), {stored[i + 1], stored[i + 2], stored[0]});
    }
    return corners;
}

void Triangles::readVertices(std::span<const std::uint32_t> numbers, Model::Vertex* into) const {
    const auto forEach = [&](const Accessor& accessor, const auto& assign) {
        const std::vector<float> values = accessor.read(numbers[0], numbers.back() - numbers[0] + 1);
        for (std::size_t i = 0; i < numbers.size(); ++i)
            assign(into[i], &values[(numbers[i] - numbers[0]) * accessor.components()]);
    };
    forEach(position_, [](Model::Vertex& vertex, const float* v) { vertex.position = {v[0], v[1], v[2]}; });
    if (normal_)
        forEach(*normal_, [](Model::Vertex& vertex, const float* v) { vertex.normal = {v[0], v[1], v[2]}; });
    if (uv_)
        forEach(*uv_, [&](Model::Vertex& vertex, const float* v) {
            const auto& [s, t] = surface_.uvTransform;
            vertex.uv = {s[0] * v[0] + s[1] * v[1] + s[2], t[0] * v[0] + t[1] * v[1] + t[2]};
        });
    if (color_)
        forEach(*color_, [&](Model::Vertex& vertex, const float* v) {
            std::transform(v, v + color_->components(), vertex.color.begin(), toByte);
        });
}

Model::Primitive Triangles::read(const Job& job) const {
    Model::Primitive primitive{.indices = readCorners(), .material = surface_.material};
    // Many small primitives may share one large list of vertices.
    const std::vector<std::uint32_t> numbers = position_.count() > primitive.indices.size()
                                                   ? keepUsedVertices(primitive.indices)
                                                   : countingTo(position_.count());
    primitive.vertices.resize(numbers.size());
    for (std::size_t begin = 0, end = 0; begin < numbers.size(); begin = end) {
        job.throwIfCancelled();
        do
            ++end;
        while (end < numbers.size() && numbers[end] - numbers[end - 1] <= kSkippedGap &&
               numbers[end] - numbers[begin] < kItemsPerRead);
        readVertices(std::span(numbers).subspan(begin, end - begin), &primitive.vertices[begin]);
    }
    if (normal_)
        return primitive;

    std::vector<Model::Vertex> separate;
    separate.reserve(primitive.indices.size());
    for (const std::uint32_t index : primitive.indices)
        separate.push_back(primitive.vertices[index]);
    return {std::move(separate), countingTo(primitive.indices.size()), surface_.material};
}

} // namespace stipple::inline formats::gltf

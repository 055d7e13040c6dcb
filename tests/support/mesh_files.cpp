#include "support/mesh_files.hpp"

#include "support/packed.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <glm/packing.hpp>
#include <lz4.h>
#include <nettle/sha2.h>
#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <cmath>

namespace stipple::test {
namespace {

constexpr std::uint32_t kNone = 0xFFFFFFFF;

template <typename T>
std::string packedAll(const std::vector<T>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::string zeros(std::size_t count) {
    return std::string(count, '\0');
}

std::uint32_t word(std::size_t value) {
    return static_cast<std::uint32_t>(value);
}

void pad(std::string& bytes, std::size_t multiple, char filler = 0) {
    bytes.resize((bytes.size() + multiple - 1) / multiple * multiple, filler);
}

template <typename T>
std::array<T, 16> columnsOf(const Transform& transform) {
    std::array<T, 16> columns{};
    for (std::size_t row = 0; row < 3; ++row) {
        for (std::size_t column = 0; column < 3; ++column)
            columns[4 * column + row] = static_cast<T>(transform.linear[row][column]);
        columns[12 + row] = static_cast<T>(transform.translation[row]);
    }
    columns[15] = 1;
    return columns;
}

std::array<std::uint8_t, 32> digestOf(std::string_view bytes) {
    sha256_ctx context{};
    sha256_init(&context);
    sha256_update(&context, bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
    std::array<std::uint8_t, 32> digest{};
    sha256_digest(&context, digest.size(), digest.data());
    return digest;
}

std::string lz4Of(const std::string& content) {
    const auto size = static_cast<int>(content.size());
    std::string block = zeros(LZ4_compressBound(size));
    block.resize(LZ4_compress_default(content.data(), block.data(), size, static_cast<int>(block.size())));
    return block;
}

class GlbWriter {
public:
    std::string write(const Model& model) {
        for (const Image& image : model.textures)
            add("images",
                fmt::format(R"({{"bufferView": {}, "mimeType": "image/png"}})", view(pngOf(image))));
        std::vector<std::string> primitives;
        for (const Model::Primitive& each : model.primitives)
            primitives.push_back(primitive(each));
        std::map<std::vector<std::uint32_t>, std::size_t> meshes;
        std::vector<std::size_t> roots;
        for (const Model::Node& node : model.nodes) {
            std::vector<std::string> shown;
            for (const std::uint32_t index : node.primitives)
                shown.push_back(primitives[index]);
            if (shown.empty())
                continue;
            if (!meshes.contains(node.primitives))
                meshes[node.primitives] =
                    add("meshes", fmt::format(R"({{"primitives": [{}]}})", fmt::join(shown, ", ")));
            roots.push_back(
                add("nodes", fmt::format(R"({{"mesh": {}, "matrix": [{}]}})", meshes[node.primitives],
                                         fmt::join(columnsOf<double>(node.transform), ", "))));
        }
        add("scenes", fmt::format(R"({{"nodes": [{}]}})", fmt::join(roots, ", ")));
        add("buffers", fmt::format(R"({{"byteLength": {}}})", binary_.size()));

        std::string json = R"({"asset": {"version": "2.0"}, "extensionsUsed": ["KHR_materials_unlit"])";
        for (const auto& [name, items] : lists_)
            json += fmt::format(R"(, "{}": [{}])", name, fmt::join(items, ", "));
        pad(json += "}", 4, ' ');
        return "glTF" + packed(2U, word(28 + json.size() + binary_.size()), word(json.size())) + "JSON" +
               json + packed(word(binary_.size()), 0x004E4942U) + binary_;
    }

private:
    std::size_t add(const std::string& list, std::string item) {
        lists_[list].push_back(std::move(item));
        return lists_[list].size() - 1;
    }

    std::size_t view(const std::string& bytes, std::string_view more = {}) {
        const std::size_t offset = binary_.size();
        pad(binary_ += bytes, 4);
        return add("bufferViews", fmt::format(R"({{"buffer": 0, "byteOffset": {}, "byteLength": {}{}}})",
                                              offset, bytes.size(), more));
    }

    std::size_t accessor(std::size_t view, std::size_t offset, std::size_t count, std::string_view type,
                         int code) {
        return add("accessors",
                   fmt::format(R"({{"bufferView": {}, "byteOffset": {}, "count": {}, "type": "{}", )"
                               R"("componentType": {}, "normalized": {}}})",
                               view, offset, count, type, code, code == 5121));
    }

    std::string primitive(const Model::Primitive& mesh) {
        const std::size_t vertices =
            view(packedAll(mesh.vertices), fmt::format(R"(, "byteStride": {})", sizeof(Model::Vertex)));
        const std::size_t count = mesh.vertices.size();
        const std::size_t first = accessor(vertices, offsetof(Model::Vertex, position), count, "VEC3", 5126);
        accessor(vertices, offsetof(Model::Vertex, normal), count, "VEC3", 5126);
        accessor(vertices, offsetof(Model::Vertex, uv), count, "VEC2", 5126);
        accessor(vertices, offsetof(Model::Vertex, color), count, "VEC4", 5121);
        accessor(view(packedAll(mesh.indices)), 0, mesh.indices.size(), "SCALAR", 5125);
        return fmt::format(
            R"({{"attributes": {{"POSITION": {}, "NORMAL": {}, "TEXCOORD_0": {}, "COLOR_0": {}}}, )"
            R"("indices": {}, "material": {}}})",
            first, first + 1, first + 2, first + 3, first + 4, material(mesh.material));
    }

    std::size_t material(const Model::Material& material) {
        constexpr std::array kWraps{10497, 33648, 33071};
        constexpr std::array kAlphas{"OPAQUE", "MASK", "BLEND"};
        std::string texture;
        if (material.texture) {
            const std::size_t sampler =
                add("samplers",
                    fmt::format(R"({{"wrapS": {}, "wrapT": {}}})", kWraps[static_cast<int>(material.wrap[0])],
                                kWraps[static_cast<int>(material.wrap[1])]));
            texture = fmt::format(R"(, "baseColorTexture": {{"index": {}}})",
                                  add("textures", fmt::format(R"({{"source": {}, "sampler": {}}})",
                                                              *material.texture, sampler)));
        }
        return add(
            "materials",
            fmt::format(R"({{"pbrMetallicRoughness": {{"baseColorFactor": [{}]{}}}, "emissiveFactor": [{}], )"
                        R"("alphaMode": "{}", "alphaCutoff": {}, "doubleSided": {}, "extensions": {{{}}}}})",
                        fmt::join(material.baseColor, ", "), texture, fmt::join(material.emissive, ", "),
                        kAlphas[static_cast<int>(material.alpha)], material.alphaCutoff,
                        material.isDoubleSided, material.isUnlit ? R"("KHR_materials_unlit": {})" : ""));
    }

    std::map<std::string, std::vector<std::string>> lists_;
    std::string binary_;
};

std::string vertexRecord(const Model::Vertex& vertex) {
    std::uint32_t normal = 0;
    for (int axis = 0; axis < 3; ++axis)
        normal |= static_cast<std::uint32_t>(std::lround(511 * vertex.normal[axis]) & 1023) << 10 * axis;
    return packed(vertex.position, normal, 0U, glm::packHalf2x16({vertex.uv[0], 1 - vertex.uv[1]}), 0U,
                  vertex.color);
}

std::string materialRecord(const Model::Material& material, std::uint32_t version) {
    std::string record = packed(kNone, 0U, material.baseColor, material.emissive, 1.0F, 0.0F, 0.5F, 1.0F,
                                0.5F, material.texture.value_or(kNone), kNone, kNone, kNone, kNone, kNone);
    if (version >= 3)
        record += packed(kNone) + zeros(version == 3 ? 8 : 16);
    return record + zeros(8);
}

std::string linkRecord(std::uint32_t entity, std::uint32_t path, const SplatLink& link) {
    std::array<std::uint32_t, 4> counts{};
    std::array<float, 4> heights{};
    for (std::size_t level = 0; level < link.levels.size(); ++level) {
        counts.at(level) = link.levels[level].splats;
        heights.at(level) = link.levels[level].switchHeight;
    }
    const int flags =
        link.isMeshTwin + 2 * link.isEnvironment + 4 * link.isWindowWorld + 8 * link.alignment.has_value();
    std::string record = packed(entity, path, flags, word(link.levels.size()), counts, heights,
                                link.occluderShrink, link.exposureOffsetEv, link.swapDistance);
    const auto [move, yaw, scale] = link.alignment.value_or(Alignment{.scale = 0});
    for (const double value : {move[0], move[1], move[2], yaw, scale})
        record += packed(static_cast<float>(value));
    return record;
}

} // namespace

std::string pngOf(const Image& image) {
    png_image png{.version = PNG_IMAGE_VERSION,
                  .width = word(image.width),
                  .height = word(image.height),
                  .format = PNG_FORMAT_RGBA};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
    std::string bytes = zeros(size);
    EXPECT_TRUE(png_image_write_to_memory(&png, bytes.data(), &size, 0, image.rgba.data(), 0, nullptr));
    return bytes.substr(0, size);
}

std::string jpegOf(const Image& image) {
    unsigned long size = tjBufSize(image.width, image.height, TJSAMP_444);
    std::string bytes = zeros(size);
    auto* start = reinterpret_cast<unsigned char*>(bytes.data());
    const std::unique_ptr<void, int (*)(tjhandle)> handle(tjInitCompress(), tjDestroy);
    EXPECT_EQ(tjCompress2(handle.get(), image.rgba.data(), image.width, 0, image.height, TJPF_RGBA, &start,
                          &size, TJSAMP_444, 100, TJFLAG_NOREALLOC),
              0);
    return bytes.substr(0, size);
}

std::string glbOf(const Model& model) {
    return GlbWriter().write(model);
}

UntoldParts::Chunk& UntoldParts::chunk(std::uint32_t type) {
    return chunks.at(std::ranges::find(chunks, type, &Chunk::type) - chunks.begin());
}

std::string UntoldParts::bytes() const {
    std::string file = zeros(204 + 40 * chunks.size());
    std::string table;
    std::map<std::uint32_t, std::string> byType;
    for (const Chunk& each : chunks) {
        const std::string stored = each.compression == 1 ? lz4Of(each.content) : each.content;
        pad(file, 16);
        table += packed(each.type, each.compression, file.size(), stored.size(), each.content.size(),
                        each.records, 0U);
        file += stored;
        byType[each.type] += stored;
    }
    std::string hashed;
    for (const auto& [type, stored] : byType)
        hashed += stored;
    const std::string front = "UNTOLD" + zeros(2) + packed(version, fileType, 0U, 204U, word(chunks.size())) +
                              zeros(16) + packed(1U) + zeros(28) + packed(columnsOf<float>(root)) +
                              (isHashed ? packed(digestOf(hashed)) : zeros(32)) + zeros(32) + table;
    return file.replace(0, front.size(), front);
}

UntoldParts untoldOf(const Model& model, std::string_view texturePrefix, std::uint32_t version) {
    UntoldParts parts{
        .version = version,
        .chunks = {{1}, {2}, {3}, {4}, {5}, {.type = 6, .compression = 1}, {.type = 7, .compression = 1}}};
    const auto append = [&](std::uint32_t type, const std::string& bytes) {
        UntoldParts::Chunk& chunk = parts.chunk(type);
        chunk.records += type != 1 && type != 6 && type != 7;
        chunk.content += bytes;
        return chunk.content.size() - bytes.size();
    };
    const auto addString = [&](const std::string& text) { return word(append(1, text + '\0')); };
    for (std::size_t i = 0; i < model.textures.size(); ++i)
        append(5, packed(kNone, addString(fmt::format("{}{}.png", texturePrefix, i))) + zeros(24));

    std::vector<std::string> meshes;
    for (const Model::Primitive& primitive : model.primitives) {
        std::string vertices;
        for (const Model::Vertex& vertex : primitive.vertices)
            vertices += vertexRecord(vertex);
        const bool isWide = primitive.vertices.size() > 65536;
        const std::string indices =
            isWide
                ? packedAll(primitive.indices)
                : packedAll(std::vector<std::uint16_t>(primitive.indices.begin(), primitive.indices.end()));
        append(4, materialRecord(primitive.material, version));
        meshes.push_back(packed(kNone, word(meshes.size()), isWide ? 2U : 1U, word(primitive.vertices.size()),
                                word(primitive.indices.size()), 32U, 0U, append(6, vertices),
                                append(7, indices), vertices.size(), indices.size()) +
                         zeros(40));
    }
    for (std::uint32_t id = 0; id < model.nodes.size(); ++id) {
        const Model::Node& node = model.nodes[id];
        append(2, packed(id, kNone, kNone, parts.chunk(3).records, word(node.primitives.size())) + zeros(52) +
                      packed(columnsOf<float>(node.transform)));
        for (const std::uint32_t primitive : node.primitives)
            append(3, packed(id) + meshes[primitive]);
        if (node.link && parts.chunks.back().type != 25)
            parts.chunks.push_back({25});
        if (node.link)
            append(25, linkRecord(id, addString(node.link->payload), *node.link));
    }
    return parts;
}

std::string saveModel(const Model& model, const TempFolder& folder, std::string_view name) {
    if (!name.ends_with(".untold"))
        return folder.write(name, glbOf(model));
    for (std::size_t i = 0; i < model.textures.size(); ++i)
        folder.write(fmt::format("{}{}.png", name, i), pngOf(model.textures[i]));
    return folder.write(name, untoldOf(model, std::filesystem::path(name).filename().string()).bytes());
}

std::string sha256Of(std::string_view bytes) {
    return fmt::format("{:02x}", fmt::join(digestOf(bytes), ""));
}

} // namespace stipple::test

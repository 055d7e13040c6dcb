#include "formats/untold/file.hpp"

#include "core/fail.hpp"
#include "formats/mesh/model_checks.hpp"
#include "formats/untold/link_record.hpp"

namespace stipple::inline formats::untold {
namespace {

bool liesWithin(std::uint64_t offset, std::uint64_t count, std::uint64_t size) {
    return offset <= size && count <= size - offset;
}

} // namespace

bool isUtf8(std::string_view text) {
    constexpr std::array<std::uint32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
    for (ByteView rest = asBytes(text); !rest.empty();) {
        const auto length = static_cast<std::size_t>(std::countl_one(rest[0]));
        if (length == 1 || length > 4 || length > rest.size())
            return false;
        std::uint32_t code = rest[0] & (0x7FU >> length);
        for (std::size_t i = 1; i < length; ++i) {
            if (std::countl_one(rest[i]) != 1)
                return false;
            code = code << 6 | (rest[i] & 0x3FU);
        }
        if (code < kLeastOfLength[length] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000))
            return false;
        rest = rest.subspan(std::max<std::size_t>(length, 1));
    }
    return true;
}

template <typename Record>
std::vector<Record> File::readTable(ChunkType type, std::string_view what, std::size_t stride,
                                    std::size_t offset) {
    const ChunkEntry* const entry = container_.find(type);
    const std::uint32_t count = entry ? entry->recordCount : 0;
    const ByteView bytes = container_.unpack(type);
    if (count > bytes.size() / stride)
        fail(ErrorKind::corrupt, "{}: {} bytes are too few for its {} {}", name(), bytes.size(), count, what);
    if (const std::uint32_t limit = type == ChunkType::links ? kMaxLinks : kMaxRecords; count > limit)
        fail(ErrorKind::limit, "{}: has more than the limit of {} {}", name(), limit, what);
    std::vector<Record> records(count);
    for (std::size_t i = 0; i < count; ++i)
        records[i] = load<Record>(&bytes[i * stride + offset]);
    return records;
}

File::File(ByteView bytes, std::string name) : container_(bytes, std::move(name)) {
    strings_ = container_.unpack(ChunkType::strings);
    entities_ = readTable<EntityRecord>(ChunkType::entities, "entities");
    meshes_ = readTable<MeshRecord>(ChunkType::meshes, "meshes");
    const std::size_t materialBytes = kMaterialBytes[container_.header().version - 1];
    materials_ = readTable<MaterialRecord>(ChunkType::materials, "materials", materialBytes);
    transmissions_ =
        readTable<float>(ChunkType::materials, "materials", materialBytes, materialBytes - sizeof(float));
    textures_ = readTable<TextureRecord>(ChunkType::textures, "textures");
    links_ = readTable<LinkRecord>(ChunkType::links, "links");

    const std::string& file = container_.name();
    for (const EntityRecord& entity : entities_)
        if (!entitiesById_.try_emplace(entity.id, &entity).second)
            fail(ErrorKind::corrupt, "{}: two entities have the id {}", file, entity.id);
    for (const TextureRecord& texture : textures_)
        if (texture.format > kLastTextureFormat)
            fail(ErrorKind::unsupported, "{}: has the unknown texture format {}", file, texture.format);
    for (const LinkRecord& link : links_)
        checkLink(link);

    ModelTally tally(file);
    for (const MeshRecord& mesh : meshes_)
        tally.store(mesh.vertexCount, (std::uint64_t{mesh.indexCount} + 2) / 3);
    vertices_ = container_.unpack(ChunkType::vertices);
    indices_ = container_.unpack(ChunkType::indices);
    if (const ChunkEntry* const edges = container_.find(ChunkType::edges))
        edgeBytes_ = edges->unpackedBytes;
    for (const MeshRecord& mesh : meshes_) {
        checkMesh(mesh);
        checkIndices(mesh);
    }
}

void File::checkMesh(const MeshRecord& mesh) const {
    const auto require = [&](bool holds, std::string_view otherwise) {
        if (!holds)
            fail(ErrorKind::corrupt, "{}: mesh {}: {}", name(), &mesh - meshes_.data(), otherwise);
    };
    require(mesh.indexType == 1 || mesh.indexType == 2, "its index type is unknown");
    require(mesh.material == kNone || mesh.material < materials_.size(), "its material does not exist");
    require(mesh.vertexStride == sizeof(VertexRecord), "its vertex stride is not 32");
    require(mesh.indexBytes == mesh.indexCount * mesh.indexSize(),
            "its index bytes do not match their count");
    require(mesh.vertexBytes == mesh.vertexCount * sizeof(VertexRecord),
            "its vertex bytes do not match their count");
    require(liesWithin(mesh.vertexOffset, mesh.vertexBytes, vertices_.size()),
            "its vertices leave their chunk");
    require(liesWithin(mesh.indexOffset, mesh.indexBytes, indices_.size()), "its indices leave their chunk");
    require(mesh.edgeCount == 0 || liesWithin(mesh.edgeOffset, mesh.edgeCount * mesh.indexSize(), edgeBytes_),
            "its edges leave their chunk");
}

void File::checkIndices(const MeshRecord& mesh) const {
    for (std::size_t i = 0; i < mesh.indexCount; ++i)
        if (index(mesh, i) >= mesh.vertexCount)
            fail(ErrorKind::corrupt, "{}: mesh {}: has the index {}, but only {} vertices", name(),
                 &mesh - meshes_.data(), index(mesh, i), mesh.vertexCount);
}

void File::checkLink(const LinkRecord& link) const {
    std::string_view fault = faultOf(link);
    if (!findEntity(link.entity))
        fault = "there is no such entity";
    else if (link.payload == kNone || path(link.payload).empty())
        fault = "it has no path";
    if (!fault.empty())
        fail(ErrorKind::corrupt, "{}: the link of entity {} is invalid: {}", name(), link.entity, fault);
}

std::string_view File::path(std::uint32_t offset) const {
    if (offset >= strings_.size())
        fail(ErrorKind::corrupt, "{}: has no string at offset {}", name(), offset);
    const std::string_view rest = asText(strings_).substr(offset, kMaxPathBytes + 1);
    const std::string_view text = rest.substr(0, rest.find('\0'));
    if (text.size() > kMaxPathBytes)
        fail(ErrorKind::limit, "{}: has a path longer than the limit of {} bytes", name(), kMaxPathBytes);
    if (text.size() == rest.size() || !isUtf8(text))
        fail(ErrorKind::corrupt, "{}: the string at offset {} has no end, or is not UTF-8", name(), offset);
    return text;
}

const EntityRecord* File::findEntity(std::uint32_t id) const {
    const auto found = entitiesById_.find(id);
    return found == entitiesById_.end() ? nullptr : found->second;
}

std::uint32_t File::meshCountOf(const EntityRecord& entity) const {
    return liesWithin(entity.firstMesh, entity.meshCount, meshes_.size()) ? entity.meshCount : 0;
}

VertexRecord File::vertex(const MeshRecord& mesh, std::size_t number) const {
    return load<VertexRecord>(&vertices_[mesh.vertexOffset + number * sizeof(VertexRecord)]);
}

std::uint32_t File::index(const MeshRecord& mesh, std::size_t number) const {
    const std::uint8_t* const from = &indices_[mesh.indexOffset + number * mesh.indexSize()];
    return mesh.indexType == 1 ? load<std::uint16_t>(from) : load<std::uint32_t>(from);
}

SplatLinks File::links() const {
    SplatLinks links;
    for (const LinkRecord& record : links_)
        links.try_emplace(record.entity, toLink(record, path(record.payload)));
    return links;
}

} // namespace stipple::inline formats::untold

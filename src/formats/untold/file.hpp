#pragma once

#include "formats/untold/container.hpp"

#include <stipple/links.hpp>

#include <map>

namespace stipple::inline formats::untold {

/// The limit is for each table. Links are fewer, since each has a path to copy and a file to look for.
inline constexpr std::uint32_t kMaxRecords = 1 << 20;
inline constexpr std::uint32_t kMaxLinks = 1 << 16;
inline constexpr std::size_t kMaxPathBytes = 4096;

bool isUtf8(std::string_view text);

/// Holds the tables of a file, whose bytes must outlive it. Any bytes are safe. Parents, runs of meshes and
/// the textures of materials are not checked; all else is.
class File {
public:
    File(ByteView bytes, std::string name);

    // A file cannot be copied, since it holds views of what its container has unpacked.
    File(const File&) = delete;
    File& operator=(const File&) = delete;

    const Container& container() const { return container_; }
    const std::string& name() const { return container_.name(); }

    ByteView strings() const { return strings_; }

    /// Returns the string at an offset. Throws if there is none.
    std::string_view path(std::uint32_t offset) const;

    const std::vector<EntityRecord>& entities() const { return entities_; }
    const std::vector<MeshRecord>& meshes() const { return meshes_; }
    const std::vector<MaterialRecord>& materials() const { return materials_; }
    float transmission(std::size_t material) const { return transmissions_[material]; }
    const std::vector<TextureRecord>& textures() const { return textures_; }
    const std::vector<LinkRecord>& linkRecords() const { return links_; }

    /// Returns null if no entity has this id.
    const EntityRecord* findEntity(std::uint32_t id) const;

    /// Returns how many meshes it draws, which is none if its run leaves the table.
    std::uint32_t meshCountOf(const EntityRecord& entity) const;

    VertexRecord vertex(const MeshRecord& mesh, std::size_t number) const;
    std::uint32_t index(const MeshRecord& mesh, std::size_t number) const;

    /// Returns the first link of each entity.
    SplatLinks links() const;

private:
    /// Reads what lies at `offset` in each row.
    template <typename Record>
    std::vector<Record> readTable(ChunkType type, std::string_view what, std::size_t stride = sizeof(Record),
                                  std::size_t offset = 0);

    void checkMesh(const MeshRecord& mesh) const;
    void checkIndices(const MeshRecord& mesh) const;
    void checkLink(const LinkRecord& link) const;

    Container container_;
    ByteView strings_;
    std::vector<EntityRecord> entities_;
    std::vector<MeshRecord> meshes_;
    std::vector<MaterialRecord> materials_;
    std::vector<float> transmissions_;
    std::vector<TextureRecord> textures_;
    std::vector<LinkRecord> links_;
    ByteView vertices_;
    ByteView indices_;
    std::uint64_t edgeBytes_ = 0;
    std::map<std::uint32_t, const EntityRecord*> entitiesById_;
};

} // namespace stipple::inline formats::untold

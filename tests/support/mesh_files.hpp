#pragma once

#include "support/files.hpp"
#include "support/mesh_shapes.hpp"

// Writers of mesh files that share no code with the readers.

namespace stipple::test {

std::string pngOf(const Image& image);
std::string jpegOf(const Image& image);

/// Holds all of a model but its links.
std::string glbOf(const Model& model);

/// A `.untold` in parts, so that a test can damage one.
struct UntoldParts {
    struct Chunk {
        std::uint32_t type = 0;
        std::string content;
        std::uint32_t records = 0;

        /// The content is packed if this is 1, for LZ4, and otherwise only labelled.
        std::uint32_t compression = 0;
    };

    std::uint32_t version = 4;
    std::uint32_t fileType = 1;
    Transform root;
    bool isHashed = true;
    std::vector<Chunk> chunks;

    /// The first of its type.
    Chunk& chunk(std::uint32_t type);

    std::string bytes() const;
};

/// Node i is entity i, and texture i is named `<texturePrefix><i>.png`. Of a material it holds the base
/// colour, the emission and the texture.
UntoldParts untoldOf(const Model& model, std::string_view texturePrefix = "texture",
                     std::uint32_t version = 4);

/// Writes a `.glb`, or a `.untold` with its textures beside it, as the name ends. Returns the path.
std::string saveModel(const Model& model, const TempFolder& folder, std::string_view name);

/// In hexadecimal.
std::string sha256Of(std::string_view bytes);

} // namespace stipple::test

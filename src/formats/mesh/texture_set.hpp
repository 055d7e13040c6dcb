#pragma once

#include "formats/mesh/model_reader.hpp"

#include <map>

namespace stipple::inline formats {

inline constexpr std::size_t kMaxTextures = 1 << 16;
inline constexpr std::uint64_t kMaxTexturePixels = std::uint64_t{1} << 31;
inline constexpr std::uint64_t kMaxTextureFileBytes = std::uint64_t{4} << 30;

/// Collects the textures of a model. All are measured before any is decoded, so that too many are refused
/// quickly. One that cannot be read is left out with a warning.
class TextureSet {
public:
    TextureSet(std::string file, Textures textures, Job job)
        : file_(std::move(file)), textures_(textures), job_(std::move(job)) {}

    /// Returns the number by which a material refers to the texture of this name. The texture is opened only
    /// the first time.
    std::optional<std::uint32_t> add(const std::string& name, const std::function<ByteSourcePtr()>& open);

    /// Fills the model's textures, and renumbers them in its materials.
    void decodeInto(Model& model);

private:
    struct Encoded {
        std::string name;
        Bytes bytes;
    };

    void leaveOutOnFault(const std::function<void()>& read) const;

    std::string file_;
    Textures textures_;
    Job job_;
    std::map<std::string, std::optional<std::uint32_t>> numbers_;
    std::vector<Encoded> encoded_;
    std::uint64_t pixels_ = 0;
    std::uint64_t bytes_ = 0;
};

} // namespace stipple::inline formats

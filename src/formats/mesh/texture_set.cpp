#include "formats/mesh/texture_set.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "formats/image/image_file.hpp"

#include <utility>

namespace stipple::inline formats {

std::optional<std::uint32_t> TextureSet::add(const std::string& name,
                                             const std::function<ByteSourcePtr()>& open) {
    if (textures_ == Textures::skip)
        return std::nullopt;
    const auto [entry, isNew] = numbers_.try_emplace(name);
    std::optional<std::uint32_t>& number = entry->second;
    if (!isNew)
        return number;
    if (numbers_.size() > kMaxTextures)
        fail(ErrorKind::limit, "{}: has more than the limit of {} textures", file_, kMaxTextures);
    job_.throwIfCancelled();
    leaveOutOnFault([&] {
        const ByteSourcePtr source = open();
        if (source->size() > kMaxTextureFileBytes - bytes_)
            fail(ErrorKind::limit, "{}: its texture files have more than the limit of {} bytes", file_,
                 kMaxTextureFileBytes);
        bytes_ += source->size();
        Bytes bytes = source->read(0, source->size());
        pixels_ += imageSize(bytes, name).area();
        if (pixels_ > kMaxTexturePixels)
            fail(ErrorKind::limit, "{}: its textures have more than the limit of {} pixels", file_,
                 kMaxTexturePixels);
        number = static_cast<std::uint32_t>(encoded_.size());
        encoded_.push_back({name, std::move(bytes)});
    });
    return number;
}

void TextureSet::decodeInto(Model& model) {
    std::vector<Image> images(encoded_.size());
    parallelTasks(images.size(), [&](std::size_t i) {
        job_.throwIfCancelled();
        const Encoded encoded = std::move(encoded_[i]);
        leaveOutOnFault([&] { images[i] = decodeImage(encoded.bytes, encoded.name); });
    });
    std::vector<std::optional<std::uint32_t>> renumbered(images.size());
    for (std::size_t i = 0; i < images.size(); ++i) {
        if (images[i].rgba.empty())
            continue;
        renumbered[i] = static_cast<std::uint32_t>(model.textures.size());
        model.textures.push_back(std::move(images[i]));
    }
    for (Model::Primitive& primitive : model.primitives)
        if (std::optional<std::uint32_t>& texture = primitive.material.texture)
            texture = renumbered[*texture];
}

void TextureSet::leaveOutOnFault(const std::function<void()>& read) const {
    try {
        read();
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::limit || error.kind() == ErrorKind::cancelled)
            throw;
        job_.warn(fmt::format("a texture is left out: {}", error.what()));
    }
}

} // namespace stipple::inline formats

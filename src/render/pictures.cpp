#include "render/pictures.hpp"

#include "core/fail.hpp"

#include <algorithm>

namespace stipple::inline render {

void Pictures::resize(gpu::Buffer& buffer, std::uint64_t bytes, gpu::Memory memory) {
    if (isEmbedded_ ? gpu::stillServes(buffer.size(), bytes) : buffer.size() == bytes)
        return;
    buffer = {};
    if (bytes > device_.traits().maxBufferBytes)
        fail(ErrorKind::limit, "a picture of {} MiB exceeds maximum {} MiB of this device", bytes >> 20,
             device_.traits().maxBufferBytes >> 20);
    if (bytes > 0)
        buffer = gpu::Buffer(device_, bytes, memory);
}

void Pictures::place(std::size_t picture, std::uint64_t pixelBytes, std::uint64_t pixels) {
    const std::uint64_t bytes = pixelBytes * pixels;
    const Place& target = targets_[picture];
    const std::uint64_t room = target.buffer.size();
    if (room > 0 && (target.offset % pixelBytes != 0 || target.offset > room || bytes > room - target.offset))
        fail(ErrorKind::invalidArgument,
             "{} pixels of {} bytes cannot start at byte {} of shared memory that has {}", pixels, pixelBytes,
             target.offset, room);
    places_[picture] = {};
    resize(own_[picture], room > 0 ? 0 : bytes);
    places_[picture] = {room > 0 ? target.buffer : own_[picture], target.offset, bytes};
}

bool Pictures::hasTargets() const {
    return std::ranges::any_of(targets_, [](const Place& target) { return target.buffer.size() > 0; });
}

void Pictures::prepare(shader::Frame& frame, std::span<const Eye> eyes, const ViewOptions& options) {
    eyes_ = 0;
    const std::uint64_t pixels = eyes.size() * frame.imageSize.x * frame.imageSize.y;
    const bool hasOccluders =
        frame.occluders == 0 && !eyes.front().occluders.empty() && !options.debug.noDepthTest;
    place(kImage, 4, pixels);
    place(kLayer, 16, options.keepLayer ? pixels : 0);
    place(kDepth, 4, options.keepDepth ? pixels : 0);
    resize(occluders_, hasOccluders ? 4 * pixels : 0);
    resize(stagedOccluders_, occluders_.size(), gpu::Memory::host);
    // The download buffer is allocated now, since the working set may take all that is left.
    if (const std::uint64_t largest = std::max(own_[kImage].size(), own_[kLayer].size()) / eyes.size();
        !isEmbedded_ && downloaded_.size() < largest)
        resize(downloaded_, largest, gpu::Memory::readback);
    frame.image = imageAddress();
    frame.layer = layerAddress();
    frame.depth = depthAddress();
    if (hasOccluders) {
        frame.occluders = occluders_.address();
        auto next = stagedOccluders_.mapped().begin();
        for (const Eye& eye : eyes)
            next = std::ranges::copy(std::as_bytes(eye.occluders), next).out;
    }
}

void Pictures::record(gpu::Commands& commands) const {
    for (const Place& picture : places_)
        commands.keep(picture.buffer);
    if (occluders_.size() > 0)
        commands.copy({stagedOccluders_}, {occluders_}, occluders_.size());
}

void Pictures::finish(const shader::Frame& frame) {
    size_ = frame.imageSize;
    eyes_ = static_cast<int>(frame.eyeCount);
}

void Pictures::requireEye(int eye) const {
    if (eyes_ == 0)
        fail(ErrorKind::invalidArgument, "the view holds no frame yet");
    if (eye < 0 || eye >= eyes_)
        fail(ErrorKind::invalidArgument, "the frame has no eye {}", eye);
}

void Pictures::copyTo(gpu::Commands& commands, int eye, const gpu::ImageLayer& target,
                      const gpu::Area& area) const {
    const Place& picture = places_[target.isDepth ? kDepth : kImage];
    commands.copyToImage({picture.buffer, picture.offset + picture.bytes / eyes_ * eye}, target, area);
}

template <typename T>
std::vector<T> Pictures::download(const Place& picture, int eye, std::string_view missing) {
    requireEye(eye);
    if (picture.bytes == 0)
        fail(ErrorKind::invalidArgument, "the frame was drawn without {}", missing);
    const std::uint64_t bytes = picture.bytes / eyes_;
    if (downloaded_.size() < bytes)
        resize(downloaded_, bytes, gpu::Memory::readback);
    commands_.begin();
    commands_.copy({picture.buffer, picture.offset + eye * bytes}, {downloaded_}, bytes);
    commands_.run();
    const auto* const values = reinterpret_cast<const T*>(downloaded_.readBack().data());
    return {values, values + bytes / sizeof(T)};
}

Image Pictures::image(int eye) {
    return {size_.x, size_.y, download<std::uint8_t>(places_[kImage], eye, "an image")};
}

std::vector<float> Pictures::layer(int eye) {
    return download<float>(places_[kLayer], eye, "ViewOptions::keepLayer");
}

std::vector<float> Pictures::depth(int eye) {
    return download<float>(places_[kDepth], eye, "ViewOptions::keepDepth");
}

} // namespace stipple::inline render

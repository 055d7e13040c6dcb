#include "render/pictures.hpp"

#include "core/fail.hpp"

#include <algorithm>
#include <cstring>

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

void Pictures::prepare(shader::Frame& frame, std::span<const Eye> eyes, const ViewOptions& options) {
    eyes_ = 0;
    const std::uint64_t pixels = eyes.size() * frame.imageSize.x * frame.imageSize.y;
    const bool hasOccluders =
        frame.occluders == 0 && !eyes.front().occluders.empty() && !options.debug.noDepthTest;
    resize(image_, 4 * pixels);
    resize(layer_, options.keepLayer ? 16 * pixels : 0);
    resize(depth_, options.keepDepth ? 4 * pixels : 0);
    resize(occluders_, hasOccluders ? 4 * pixels : 0);
    resize(stagedOccluders_, occluders_.size(), gpu::Memory::host);
    // Taken now, since the working set may take all that is left.
    if (const std::uint64_t largest = std::max(image_.size(), layer_.size()) / eyes.size();
        !isEmbedded_ && downloaded_.size() < largest)
        resize(downloaded_, largest, gpu::Memory::readback);
    frame.image = image_.address();
    frame.layer = layer_.address();
    frame.depth = depth_.address();
    if (hasOccluders) {
        frame.occluders = occluders_.address();
        auto next = stagedOccluders_.mapped().begin();
        for (const Eye& eye : eyes)
            next = std::ranges::copy(std::as_bytes(eye.occluders), next).out;
    }
}

void Pictures::record(gpu::Commands& commands) const {
    for (const gpu::Buffer* picture : {&image_, &layer_, &depth_})
        commands.keep(*picture);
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

template <typename T>
std::vector<T> Pictures::download(const gpu::Buffer& picture, int eye, std::string_view missing) {
    requireEye(eye);
    if (picture.size() == 0)
        fail(ErrorKind::invalidArgument, "the frame was drawn without {}", missing);
    const std::uint64_t bytes = picture.size() / eyes_;
    commands_.begin();
    commands_.copy({picture, eye * bytes}, {downloaded_}, bytes);
    commands_.run();
    std::vector<T> values(bytes / sizeof(T));
    std::memcpy(values.data(), downloaded_.readBack().data(), bytes);
    return values;
}

Image Pictures::image(int eye) {
    return {size_.x, size_.y, download<std::uint8_t>(image_, eye, "an image")};
}

std::vector<float> Pictures::layer(int eye) {
    return download<float>(layer_, eye, "ViewOptions::keepLayer");
}

std::vector<float> Pictures::depth(int eye) {
    return download<float>(depth_, eye, "ViewOptions::keepDepth");
}

} // namespace stipple::inline render

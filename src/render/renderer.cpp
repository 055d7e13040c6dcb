#include "render/renderer.hpp"

#include "core/camera.hpp"
#include "core/fail.hpp"
#include "render/passes.hpp"

#include <cstring>

namespace stipple {
namespace {

using Work = gpu::Commands::Work;

/// Some 4 billion splats, and within what one row of workgroups can cull.
constexpr std::uint64_t kMaxChunks = 65535 * shader::kCullGroupSize;

/// The first frame that overflows learns how many chunks are in view, and the second how many pairs.
constexpr int kMaxAttempts = 3;

void resize(gpu::Buffer& buffer, const gpu::Device& device, std::uint64_t bytes, gpu::Memory memory) {
    if (buffer.size() == bytes)
        return;
    buffer = {};
    if (bytes > 0)
        buffer = gpu::Buffer(device, bytes, memory);
}

} // namespace

Renderer::Renderer(gpu::Device& device, Ledger& ledger, const Tuning& tuning)
    : device_(device), ledger_(ledger), tuning_(tuning), workingSet_(device, ledger, tuning),
      commands_(device), headerCharge_(ledger.charge(sizeof(Header), "a view")),
      header_(device, sizeof(Header), gpu::Memory::device),
      stagedHeader_(device, sizeof(Header), gpu::Memory::host) {}

FrameShape Renderer::stageInstances(std::span<const Placement* const> placements, const Camera& camera) {
    resize(stagedInstances_, device_, placements.size() * sizeof(shader::Instance), gpu::Memory::host);
    auto* const instances = reinterpret_cast<shader::Instance*>(stagedInstances_.mapped().data());
    const glm::dmat3 toCamera = worldToCamera(camera);
    FrameShape shape;
    for (const Placement* placement : placements) {
        if (!placement->isDrawn())
            continue;
        if (std::uint64_t{shape.chunks} + placement->asset().chunkCount() > kMaxChunks)
            fail(ErrorKind::limit, "the scene exceeds maximum {} chunks of {} splats", kMaxChunks,
                 shader::kChunkSplats);
        shader::Instance instance = placement->instanceFor(toCamera, toGlm(camera.position));
        instance.firstChunk = shape.chunks;
        instances[shape.instances++] = instance;
        shape.chunks += placement->asset().chunkCount();
    }
    return shape;
}

void Renderer::preparePictures(shader::Frame& frame, const ViewOptions& options) {
    const std::uint64_t pixels = std::uint64_t{frame.imageSize.x} * frame.imageSize.y;
    resize(image_, device_, 4 * pixels, gpu::Memory::device);
    resize(layer_, device_, options.keepLayer ? 16 * pixels : 0, gpu::Memory::device);
    resize(depth_, device_, options.keepDepth ? 4 * pixels : 0, gpu::Memory::device);
    frame.image = image_.address();
    frame.layer = layer_.address();
    frame.depth = depth_.address();
}

FrameStats Renderer::runPasses(shader::Frame frame, const ViewOptions& options, Load& wanted) {
    workingSet_.describe(frame);
    frame.queues = header_.address() + offsetof(Header, queues);
    frame.tallies = header_.address() + offsetof(Header, tallies);
    Header& header = *new (stagedHeader_.mapped().data()) Header{.frame = frame};
    header.queues.fill({.groupsZ = 1});
    const std::vector<Pass> passes = passesFor(device_, tuning_, frame, options.keepDepth);

    commands_.begin();
    commands_.timestamp();
    commands_.copy({stagedHeader_}, {header_}, sizeof(Header));
    if (frame.instanceCount > 0)
        commands_.copy({stagedInstances_}, {workingSet_.buffer(&shader::Frame::instances)},
                       frame.instanceCount * sizeof(shader::Instance));
    const gpu::Buffer& pairsPerBin = workingSet_.buffer(&shader::Frame::pairsPerBin);
    commands_.clear({pairsPerBin}, pairsPerBin.size());
    commands_.bindUniforms(header_, sizeof(shader::Frame));

    commands_.barrier(Work::transfer, Work::indirectCompute);
    for (const Pass& pass : passes) {
        if (pass.queue)
            commands_.dispatchIndirect(
                *pass.kernel, {header_, offsetof(Header, queues) + *pass.queue * sizeof(shader::Queue)});
        else
            commands_.dispatch(*pass.kernel, pass.groups);
        const bool isLast = &pass == &passes.back();
        if (options.timeStages || isLast)
            commands_.timestamp();
        if (!isLast)
            commands_.barrier(Work::compute, pass.enqueues ? Work::indirectCompute : Work::compute);
    }
    commands_.barrier(Work::indirectCompute, Work::transfer);
    commands_.copy({header_}, {stagedHeader_}, sizeof(Header));
    const std::vector<double> times = commands_.run();

    wanted = {header.tallies[shader::kWantedChunks],
              std::uint64_t{header.tallies[shader::kWantedPairsHigh]} << 32 |
                  header.tallies[shader::kWantedPairsLow]};
    FrameStats stats{.drawn = header.tallies[shader::kDrawnSplats],
                     .overflow = header.tallies[shader::kDroppedSplats],
                     .gpuBytes = ledger_.used(),
                     .gpuMs = times.back()};
    if (options.timeStages)
        for (std::size_t i = 0; i < passes.size(); ++i)
            stats.stages.push_back({std::string(passes[i].name), times[i + 1] - times[i]});
    return stats;
}

FrameStats Renderer::draw(std::span<const Placement* const> placements, const Camera& camera,
                          const ViewOptions& options) {
    if (const std::optional<std::string> fault = faultOf(camera))
        fail(ErrorKind::invalidArgument, "the camera is unusable: {}", *fault);
    pictureSize_ = {};

    shader::Frame frame{};
    describeView(frame, camera, options);
    const glm::uvec2 binSize(tuning_.binWidth, tuning_.binHeight);
    frame.binCount = (frame.imageSize + binSize - 1U) / binSize;
    preparePictures(frame, options);

    FrameShape shape = stageInstances(placements, camera);
    shape.bins = frame.binCount.x * frame.binCount.y;
    shape.depth = options.keepDepth;
    workingSet_.prepare(shape);

    for (int attempt = 1;; ++attempt) {
        Load wanted;
        FrameStats stats = runPasses(frame, options, wanted);
        const Load capacity = workingSet_.capacity();
        if (!wanted.fitsIn(capacity)) {
            // Pairs were counted only in the chunks that found room.
            if (wanted.chunks > capacity.chunks)
                wanted.pairs = wanted.pairs / std::max<std::uint64_t>(capacity.chunks, 1) * wanted.chunks;
            if (attempt < kMaxAttempts && workingSet_.grow(wanted))
                continue;
            stats.wantedBytes = ledger_.used() - workingSet_.bytesHeld() + workingSet_.bytesFor(wanted);
        }
        pictureSize_ = frame.imageSize;
        return stats;
    }
}

template <typename T>
std::vector<T> Renderer::download(const gpu::Buffer& picture, std::string_view missing) {
    if (pictureSize_.x == 0)
        fail(ErrorKind::invalidArgument, "the view holds no frame yet");
    if (picture.size() == 0)
        fail(ErrorKind::invalidArgument, "the frame was drawn without {}", missing);
    const gpu::Buffer staging(device_, picture.size(), gpu::Memory::host);
    commands_.begin();
    commands_.copy({picture}, {staging}, picture.size());
    commands_.run();
    std::vector<T> values(picture.size() / sizeof(T));
    std::memcpy(values.data(), staging.mapped().data(), picture.size());
    return values;
}

Image Renderer::image() {
    return {pictureSize_.x, pictureSize_.y, download<std::uint8_t>(image_, "an image")};
}

std::vector<float> Renderer::layer() {
    return download<float>(layer_, "ViewOptions::keepLayer");
}

std::vector<float> Renderer::depth() {
    return download<float>(depth_, "ViewOptions::keepDepth");
}

} // namespace stipple

#include "render/uploads.hpp"

#include "render/passes.hpp"
#include "render/shader_address.hpp"

#include <algorithm>
#include <utility>

namespace stipple::inline render {
namespace {

/// A driver's copy takes over a microsecond however short it is, and a run may have tens of thousands. So a
/// shader makes the copies that are short enough to take no longer than that overhead.
constexpr std::uint64_t kLongestPiece = 32 << 10;

bool isPiece(const gpu::CopyRegion& region) {
    return region.bytes <= kLongestPiece && (region.from | region.to | region.bytes) % 4 == 0;
}

} // namespace

template <typename Step>
void Uploads::attempt(const Step& step) {
    if (failure_)
        std::rethrow_exception(failure_);
    try {
        step();
    } catch (...) {
        failure_ = std::current_exception();
        throw;
    }
}

void Uploads::reserve(std::uint64_t bytes) {
    if (stagedBytes_ + bytes <= staging_.size())
        return;
    gpu::Buffer larger(device_, (stagedBytes_ + bytes) * 3 / 2, gpu::Memory::host);
    std::ranges::copy(staging_.mapped().first(stagedBytes_), larger.mapped().begin());
    staging_ = std::move(larger);
}

void Uploads::write(gpu::Location to, std::span<const std::byte> bytes) {
    attempt([&] { reserve(bytes.size()); });
    std::ranges::copy(bytes, staging_.mapped().subspan(stagedBytes_).begin());
    copy({staging_, stagedBytes_}, to, bytes.size());
    stagedBytes_ += bytes.size();
}

void Uploads::copy(gpu::Location from, gpu::Location to, std::uint64_t bytes) {
    if (bytes == 0)
        return;
    std::vector<gpu::CopyRegion>& regions = copies_[{&from.buffer, &to.buffer}];
    if (!regions.empty() && regions.back().from + regions.back().bytes == from.offset &&
        regions.back().to + regions.back().bytes == to.offset)
        regions.back().bytes += bytes;
    else
        regions.push_back({from.offset, to.offset, bytes});
}

void Uploads::survey(std::uint64_t chunk, std::uint32_t format) {
    surveyedChunks_.emplace_back(toShaderAddress(chunk), format, 0);
}

void Uploads::recordCopies() {
    std::vector<shader::Piece> pieces;
    for (auto& [buffers, regions] : copies_) {
        const auto& [from, to] = buffers;
        for (const gpu::CopyRegion& region : regions)
            if (isPiece(region))
                pieces.push_back({toShaderAddress(from->address() + region.from),
                                  toShaderAddress(to->address() + region.to),
                                  static_cast<std::uint32_t>(region.bytes / 4)});
        std::erase_if(regions, isPiece);
        if (!regions.empty())
            commands_.copy(*from, *to, regions);
    }
    if (pieces.empty())
        return;

    const std::span list = std::as_bytes(std::span(pieces));
    if (sizeof(shader::Scatter) + list.size() > scatterInputs_.size())
        scatterInputs_ = gpu::Buffer(device_, sizeof(shader::Scatter) + 2 * list.size(), gpu::Memory::host);
    const shader::Scatter scatter{scatterInputs_.address() + sizeof scatter,
                                  static_cast<std::uint32_t>(pieces.size())};
    std::ranges::copy(std::as_bytes(std::span(&scatter, 1)), scatterInputs_.mapped().begin());
    std::ranges::copy(list, scatterInputs_.mapped().subspan(sizeof scatter).begin());
    commands_.bindUniforms({scatterInputs_}, sizeof scatter);
    dispatchRows(commands_, scatterKernel(device_), scatter.pieceCount);
}

void Uploads::record() {
    const auto count = static_cast<std::uint32_t>(surveyedChunks_.size());
    if (count > 0) {
        const std::span list = std::as_bytes(std::span(surveyedChunks_));
        if (sizeof(shader::Survey) + list.size() > surveyInputs_.size())
            surveyInputs_ =
                gpu::Buffer(device_, sizeof(shader::Survey) + 2 * list.size(), gpu::Memory::device);
        writeEntry({surveyInputs_}, shader::Survey{surveyInputs_.address() + sizeof(shader::Survey), count});
        write({surveyInputs_, sizeof(shader::Survey)}, list);
    }
    commands_.begin();
    recordCopies();
    if (count > 0) {
        commands_.bindUniforms({surveyInputs_}, sizeof(shader::Survey));
        commands_.barrier(gpu::Commands::Work::any, gpu::Commands::Work::compute);
        dispatchRows(commands_, surveyKernel(device_), count);
    }
}

void Uploads::run() {
    attempt([&] {
        if (copies_.empty())
            return;
        record();
        commands_.run();
    });
    const std::vector<Pool::Allocation> discarded = std::exchange(discarded_, {});
    copies_.clear();
    surveyedChunks_.clear();
    stagedBytes_ = 0;
    for (const std::function<void()>& action : std::exchange(actions_, {}))
        action();
}

} // namespace stipple::inline render

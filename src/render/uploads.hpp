#pragma once

#include "render/gpu_asset.hpp"
#include "render/pool.hpp"

#include <exception>
#include <functional>
#include <map>

namespace stipple::inline render {

/// Uploads collects changes to the pool that are made in one submission. Frames share its queue, so each sees
/// all of them or none. No two may touch the same bytes.
///
/// After a failure the tables in the pool are behind what its user believes. So nothing that was discarded is
/// freed while this lives, and every later run fails too.
class Uploads {
public:
    explicit Uploads(gpu::Device& device) : device_(device), commands_(device) {}

    /// Makes room to stage this many more bytes. A refusal here spoils nothing, unlike one in write().
    void reserve(std::uint64_t bytes);

    void write(gpu::Location to, std::span<const std::byte> bytes);

    template <typename Entry>
    void writeEntry(gpu::Location to, const Entry& entry, std::size_t bytes = sizeof(Entry)) {
        write(to, std::as_bytes(std::span(&entry, 1)).first(bytes));
    }

    void copy(gpu::Location from, gpu::Location to, std::uint64_t bytes);

    /// Has the chunk at this address measured once the rest is done.
    void survey(std::uint64_t chunk, std::uint32_t format);

    /// Frees the allocation once nothing in the pool points to it.
    void discard(Pool::Allocation allocation) { discarded_.push_back(std::move(allocation)); }

    /// The action is called once the changes are complete.
    void then(std::function<void()> action) { actions_.push_back(std::move(action)); }

    std::uint64_t stagedBytes() const { return stagedBytes_; }

    /// Waits for the GPU, and leaves this empty.
    void run();

private:
    /// Runs a step that may fail, unless one has.
    template <typename Step>
    void attempt(const Step& step);

    void recordCopies();
    void record();

    gpu::Device& device_;
    gpu::Commands commands_;
    gpu::Buffer staging_;
    std::uint64_t stagedBytes_ = 0;

    /// The copies are grouped by source and destination.
    std::map<std::pair<const gpu::Buffer*, const gpu::Buffer*>, std::vector<gpu::CopyRegion>> copies_;
    gpu::Buffer scatterInputs_;

    std::vector<glm::uvec4> surveyedChunks_;
    gpu::Buffer surveyInputs_;

    std::vector<Pool::Allocation> discarded_;
    std::vector<std::function<void()>> actions_;
    std::exception_ptr failure_;
};

} // namespace stipple::inline render

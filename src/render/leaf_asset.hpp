#pragma once

#include "render/streamed_asset.hpp"
#include "select/held_steps.hpp"
#include "select/leaf_tree.hpp"

namespace stipple::inline render {

/// An asset of leaves, whose levels come and go whole. Only the chunks of those that are held may be drawn.
class LeafAsset final : public StreamedAsset {
public:
    LeafAsset(const std::shared_ptr<LeafSource>& leaves, Pool& pool);

    const LeafTree& leaves() const { return leaves_; }

    /// A step that is found here stays in the pool for any Pool::Reader that was made before.
    const HeldSteps& held() const { return held_; }

    /// A need is the number of the step, plus 1.
    Steps stepsFor(std::uint32_t /*part*/, std::uint32_t need) const override {
        return stepBit(0) | stepBit(static_cast<int>(need) - 1);
    }

    std::uint32_t leastNeed() const override { return 1; }
    bool store(const Delivery& delivery, const Allocate& allocate, Uploads& uploads) override;
    void drop(const Slice& slice, Uploads& uploads) override;
    Steps inClosedBlocks(std::uint32_t part) const override;

private:
    std::span<Pool::Allocation> roomsOf(std::uint32_t leaf, int step);

    const LeafTree& leaves_;
    HeldSteps held_;

    /// For each chunk: its records, then its SH. Pieces of one size keep the pool from fragmenting.
    std::vector<Pool::Allocation> rooms_;
};

} // namespace stipple::inline render

#pragma once

#include "select/catalogue.hpp"

#include <atomic>

namespace stipple::inline select {

/// The steps of each part that are in the pool. One thread changes them while others read. A revision changes
/// after what it covers, so read it first.
class HeldSteps {
public:
    static constexpr std::uint32_t kGroupParts = 64;

    explicit HeldSteps(std::uint32_t parts) : steps_(parts), groupRevisions_(parts / kGroupParts + 1) {}

    Steps operator[](std::uint32_t part) const { return steps_[part]; }
    std::uint64_t revision() const { return revision_; }
    std::uint64_t revisionOfGroupWith(std::uint32_t part) const {
        return groupRevisions_[part / kGroupParts];
    }

    void set(std::uint32_t part, Steps steps) {
        steps_[part] = steps;
        ++groupRevisions_[part / kGroupParts];
        ++revision_;
    }

private:
    std::vector<std::atomic<Steps>> steps_;
    std::vector<std::atomic<std::uint64_t>> groupRevisions_;
    std::atomic<std::uint64_t> revision_ = 0;
};

} // namespace stipple::inline select

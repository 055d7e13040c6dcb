#pragma once

#include "core/math.hpp"

#include <glm/gtc/type_precision.hpp>

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace stipple::inline cooking {

/// Stores a number for each occupied cell of an unbounded grid. It is a hash table with open addressing,
/// since a capture has millions of cells and each is looked up dozens of times.
class CellGrid {
public:
    struct Cell {
        glm::ivec3 place{0};

        /// A free slot has the value 0.
        std::uint32_t value = 0;
    };

    std::size_t size() const { return size_; }

    /// The slots include the free ones.
    std::span<const Cell> slots() const { return slots_; }

    /// Returns the number of the slot that has the cell, or of a free one.
    std::size_t slotOf(const glm::ivec3& place) const {
        const glm::u64vec3 mixed = glm::u64vec3(glm::uvec3(place)) *
                                   glm::u64vec3(0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9);
        const std::uint64_t sum = mixed.x + mixed.y + mixed.z;
        std::size_t slot = ((sum ^ sum >> 29) * 0xBF58476D1CE4E5B9 >> 32) & (slots_.size() - 1);
        while (slots_[slot].value != 0 && slots_[slot].place != place)
            slot = (slot + 1) & (slots_.size() - 1);
        return slot;
    }

    std::uint32_t at(const glm::ivec3& place) const { return slots_[slotOf(place)].value; }

    /// `amount` must be above 0. A value stops growing at the greatest that it can hold.
    void add(const glm::ivec3& place, std::uint32_t amount) {
        if (3 * size_ >= 2 * slots_.size())
            grow();
        Cell& cell = slots_[slotOf(place)];
        size_ += cell.value == 0 ? 1 : 0;
        cell = {place, cell.value + std::min(amount, UINT32_MAX - cell.value)};
    }

    /// Returns the grid whose cells are twice as wide, with the sums of the values.
    CellGrid coarser() const {
        CellGrid parents;
        for (const auto& [place, value] : slots_)
            if (value != 0)
                parents.add(place >> 1, value);
        return parents;
    }

private:
    void grow() {
        for (const Cell& cell : std::exchange(slots_, std::vector<Cell>(2 * slots_.size())))
            if (cell.value != 0)
                slots_[slotOf(cell.place)] = cell;
    }

    std::vector<Cell> slots_ = std::vector<Cell>(16);
    std::size_t size_ = 0;
};

} // namespace stipple::inline cooking

#pragma once

#include "cook/packing.hpp"
#include "cook/workspace.hpp"
#include "io/temp_file.hpp"

#include <map>
#include <set>

namespace stipple::inline cooking {

/// Regroups a clip of any length on disk into cohorts: sets of splats that live at about the same time, for
/// about as long. Each splat is in one, and a moment needs only a few for each doubling of the length of
/// life. Splats that are never seen are left out.
class Cohorts {
public:
    struct Cohort {
        /// The period covers the lives of all the cohort's splats.
        Period period{kLastTick, 0};

        /// A cohort is still if every splat stands still for the whole period, so that none needs a motion.
        bool isStill = true;

        std::uint64_t splats = 0;

        /// Each piece is the offset and the count of one run of the cohort's records.
        std::vector<std::pair<std::uint64_t, std::uint32_t>> pieces;
    };

    /// Drains `reader`, which is a clip.
    Cohorts(SplatReader& reader, const Workspace& workspace, const Job& job);

    /// The cohorts are ordered by the length of their lives, and then by time.
    const std::vector<Cohort>& all() const { return all_; }

    /// A cohort is read once, and gives its disk space back meanwhile. Any number may be read at a time.
    std::unique_ptr<SplatReader> open(const Cohort& cohort);

private:
    struct Key {
        /// A life lasts at most 2^octave frames.
        int octave = 0;

        /// Only a cohort of one window has a period here. Others have the number of a bucket in `start`.
        Period place;
        bool moves = false;

        auto operator<=>(const Key&) const = default;
    };

    class Reader;

    Key keyOf(const Period& life, bool moves) const;
    void spill(const Splats& splats);

    StreamHeader header_;
    Clip clip_;
    Packing packing_;
    TempFile file_;

    /// Each of these windows is shared by enough still splats to get a cohort of its own.
    std::set<Period> commonWindows_;

    std::map<Key, Cohort> byKey_;
    std::vector<Cohort> all_;
};

} // namespace stipple::inline cooking

#pragma once

#include <filesystem>
#include <string>

namespace stipple::inline formats::untoldgs {

/// Halving brings the largest file down to one splat in fewer tiers than this.
inline constexpr int kMaxTiers = 40;

/// Returns the file of one tier of the set that is named after `output`: NAME_lod0.untoldgs and so on.
inline std::string tierPath(const std::string& output, std::size_t tier) {
    std::filesystem::path path = output;
    path.replace_filename(path.stem().string() + "_lod" + std::to_string(tier) + path.extension().string());
    return path.string();
}

} // namespace stipple::inline formats::untoldgs

#include "io/paths.hpp"

namespace stipple::inline io {

namespace fs = std::filesystem;

fs::path absolutePathOf(const fs::path& path) {
    std::error_code ignored;
    return fs::absolute(path, ignored);
}

fs::path normalPathOf(const fs::path& path) {
    return absolutePathOf(path).lexically_normal();
}

fs::path resolvedPathOf(const fs::path& path) {
    std::error_code ignored;
    return fs::weakly_canonical(absolutePathOf(path), ignored);
}

bool isNetworkPath(std::string_view /*path*/) {
    return false;
}

} // namespace stipple::inline io

#pragma once

#include "io/disk_cache.hpp"
#include "io/http_client.hpp"
#include "io/resource.hpp"

namespace stipple::inline io {

/// A reply that does not state its length, or that is compressed, is refused beyond this.
inline constexpr std::uint64_t kMaxUnstatedBytes = std::uint64_t{1} << 30;

/// Any file whose name ends in .json is refused beyond this.
inline constexpr std::uint64_t kMaxRemoteJsonBytes = std::uint64_t{256} << 20;

/// Takes one request. The file is then read by range or, where the server will not do that, has been copied
/// whole to a temporary one. `cache` may be null.
ResourcePtr openHttpResource(const Url& url, const std::shared_ptr<HttpClient>& client,
                             const std::shared_ptr<DiskCache>& cache, const Job& job);

} // namespace stipple::inline io

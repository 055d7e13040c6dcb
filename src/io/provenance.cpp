#include "io/provenance.hpp"

#include "io/file_system.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <sstream>

// The label is "SIZE TIME/OUTPUT/IS_CAPTURE SOURCE...". A file name has no slash in it.

namespace stipple::inline io {
namespace {

constexpr std::size_t kMaxSources = 128;

/// Another program that writes into the file leaves its label as it is, but changes this.
std::string versionOf(const std::string& path) {
    const FileFacts facts = factsOf(path).value_or(FileFacts{});
    return fmt::format("{} {}.{}", facts.size, facts.writtenSeconds, facts.writtenNanoseconds);
}

} // namespace

std::optional<Provenance> readProvenance(const std::string& path) {
    std::istringstream fields(readLabel(path));
    fields.imbue(std::locale::classic());
    std::string version;
    Provenance provenance;
    std::getline(fields, version, '/');
    std::getline(fields, provenance.output, '/');
    if (!(fields >> provenance.isCapture) || version != versionOf(path))
        return std::nullopt;
    for (std::uint32_t source = 0; fields >> source;)
        provenance.sources.push_back(source);
    return provenance;
}

void writeProvenance(const std::string& path, const Provenance& provenance) {
    const auto sources =
        std::span(provenance.sources).first(std::min(provenance.sources.size(), kMaxSources));
    writeLabel(path, fmt::format("{}/{}/{:d} {}", versionOf(path), provenance.output, provenance.isCapture,
                                 fmt::join(sources, " ")));
}

} // namespace stipple::inline io

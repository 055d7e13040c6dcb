#include "targets.hpp"

#include "promises.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <ranges>

namespace stipple::fuzz {
namespace {

using Check = std::size_t (*)(const std::string& source, const Job& job);

struct Reader {
    std::string_view target;
    Check check;
    /// A file that seems to come from a server has different rules for what it may name.
    std::string_view folder = "input/";
};

constexpr std::string_view kServer = "http://localhost/input/";

constexpr auto kReaders = std::to_array<Reader>({
    {"ply", checkSplats},      {"ply", checkChunks},          {"spz", checkSplats},
    {"spz", checkChunks},      {"splat", checkSplats},        {"splat", checkChunks},
    {"clip", checkSplats},     {"clip", checkMoment},         {"sog", checkSplats},
    {"sog", checkChunks},      {"streamed-sog", checkSplats}, {"streamed-sog", checkTree, kServer},
    {"stipple", checkSplats},  {"stipple", checkTree},        {"untoldgs", checkSplats},
    {"untoldgs", checkChunks}, {"untoldgs", checkPages},      {"gltf", checkSplats},
    {"gltf", checkModel},      {"untold", checkModel},        {"untold", checkModel, kServer},
    {"untold", checkLinks},    {"scene", checkScene},         {"scene", checkScene, kServer},
    {"scene", checkSplats},    {"scene", checkTiles},         {"cameras", checkCameras},
    {"rad", checkSplats},      {"tileset", checkSplats},      {"tileset", checkTree, kServer},
});

class MemoryStorage final : public Storage {
public:
    explicit MemoryStorage(std::string_view bytes) : bytes_(bytes) {}

    std::uint64_t size() const override { return bytes_.size(); }

    void read(std::uint64_t offset, std::span<std::byte> into) const override {
        // An exception would be taken for a fault of the storage.
        if (offset > size() || into.size() > size() - offset)
            std::abort();
        std::ranges::copy(std::as_bytes(std::span(bytes_).subspan(offset, into.size())), into.begin());
    }

private:
    std::string_view bytes_;
};

/// Every name opens, as an empty file if need be, so that the library never looks anywhere else.
std::shared_ptr<const Storage> serve(const Input& input, std::string_view folder, const std::string& name) {
    const std::string_view path = name;
    const std::string wanted =
        std::filesystem::path(path.substr(path.starts_with(folder) ? folder.size() : 0))
            .lexically_normal()
            .generic_string();
    const auto found = std::ranges::find(input, wanted, &File::name);
    return std::make_shared<MemoryStorage>(found == input.end() ? std::string_view() : found->bytes);
}

} // namespace

std::span<const std::string_view> targetNames() {
    static const std::vector<std::string_view> names = [] {
        std::vector<std::string_view> all;
        std::ranges::unique_copy(kReaders | std::views::transform(&Reader::target), std::back_inserter(all));
        return all;
    }();
    return names;
}

Outcome readWith(std::string_view target, const Input& input) {
    Outcome outcome;
    for (const Reader& reader : kReaders) {
        if (reader.target != target)
            continue;
        const JobControl control{
            .onWarning = [&](const std::string& message) { outcome.warnings.push_back(message); },
            .access = {.open = [&](const std::string& name) { return serve(input, reader.folder, name); }}};
        try {
            Job::run(control, [&](const Job& job) {
                outcome.results.push_back(reader.check(std::string(reader.folder) + input[0].name, job));
            });
        } catch (const Error& error) {
            // The other kinds lay the blame elsewhere than on the file.
            require(error.kind() == ErrorKind::corrupt || error.kind() == ErrorKind::unsupported ||
                    error.kind() == ErrorKind::limit || error.kind() == ErrorKind::io);
            // The message must name the file, and then what is wrong with it.
            require(std::strstr(error.what(), ": ") != nullptr);
            outcome.results.emplace_back();
            outcome.refusals.push_back(error);
        }
    }
    return outcome;
}

} // namespace stipple::fuzz

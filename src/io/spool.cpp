#include "io/spool.hpp"

#include "io/crc32.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

namespace stipple::inline io {
namespace {

class SpooledResource final : public Resource {
public:
    SpooledResource(Spool spool, Description description)
        : Resource(std::move(description)), spool_(std::move(spool)) {}

    /// The bytes were counted as they arrived.
    void read(std::uint64_t offset, std::span<std::uint8_t> into, const Job& /*job*/) const override {
        spool_.read(offset, into);
    }

private:
    Spool spool_;
};

} // namespace

void Spool::append(ByteView bytes) {
    constexpr std::size_t kMaxMemory = 16 << 20;
    if (!spilled_ && bytes_.size() + bytes.size() > kMaxMemory) {
        std::error_code none;
        spilled_ =
            std::make_unique<TempFile>((std::filesystem::temp_directory_path(none) / "source").string());
        spilled_->append(std::exchange(bytes_, {}));
    }
    if (spilled_)
        spilled_->append(bytes);
    else
        bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
}

void Spool::read(std::uint64_t offset, std::span<std::uint8_t> into) const {
    if (spilled_)
        spilled_->read(offset, into);
    else
        std::ranges::copy(ByteView(bytes_).subspan(offset, into.size()), into.begin());
}

std::uint32_t Spool::checksum() const {
    return crc32Of(bytes_);
}

ResourcePtr resourceOver(Spool spool, Resource::Description description) {
    description.size = spool.size();
    description.isRemote = false;
    return std::make_shared<SpooledResource>(std::move(spool), std::move(description));
}

} // namespace stipple::inline io

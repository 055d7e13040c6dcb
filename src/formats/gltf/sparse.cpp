#include "formats/gltf/sparse.hpp"

#include <algorithm>

namespace stipple::inline formats::gltf {
namespace {

class SparseSource final : public ByteSource {
public:
    SparseSource(ByteSourcePtr base, std::uint64_t size, std::size_t stride, Replacements replacements)
        : ByteSource(replacements.values->name(), size), base_(std::move(base)), stride_(stride),
          replacements_(std::move(replacements)) {}

    ByteSourcePtr sibling(const std::string& relativePath) const override {
        return replacements_.values->sibling(relativePath);
    }

private:
    void readChecked(std::uint64_t offset, std::span<std::uint8_t> into) const override {
        if (base_)
            base_->read(offset, into);
        else
            std::ranges::fill(into, 0);

        const auto& [indices, values, itemSize] = replacements_;
        const std::uint64_t end = offset + into.size();
        const std::size_t first = std::ranges::lower_bound(indices, offset / stride_) - indices.begin();
        const std::size_t last = std::ranges::upper_bound(indices, (end - 1) / stride_) - indices.begin();
        const Bytes items = values->read(first * itemSize, (last - first) * itemSize);
        for (std::size_t i = first; i < last; ++i) {
            const std::uint64_t start = indices[i] * stride_;
            for (std::uint64_t at = std::max(start, offset); at < std::min(start + itemSize, end); ++at)
                into[at - offset] = items[(i - first) * itemSize + (at - start)];
        }
    }

    ByteSourcePtr base_;
    std::uint64_t stride_;
    Replacements replacements_;
};

} // namespace

ByteSourcePtr withReplacements(ByteSourcePtr base, std::uint64_t size, std::size_t stride,
                               Replacements replacements) {
    return std::make_shared<SparseSource>(std::move(base), size, stride, std::move(replacements));
}

} // namespace stipple::inline formats::gltf

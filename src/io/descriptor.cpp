#include "io/descriptor.hpp"

#include "core/fail.hpp"

#include <utility>

namespace stipple::inline io {

Descriptor::Descriptor(Descriptor&& other) noexcept : native_(std::exchange(other.native_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
    std::swap(native_, other.native_);
    return *this;
}

void Descriptor::read(std::uint64_t offset, std::span<std::uint8_t> into, const std::string& name) const {
    for (std::size_t done = 0; done < into.size();) {
        const std::optional<std::size_t> count = readSome(offset + done, into.subspan(done));
        if (!count)
            failTo("read", name);
        if (*count == 0)
            fail(ErrorKind::io, "{}: was cut short at offset {} while being read", name, offset + done);
        done += *count;
    }
}

void Descriptor::write(std::uint64_t offset, ByteView bytes, const std::string& name) const {
    for (std::size_t done = 0; done < bytes.size();) {
        const std::optional<std::size_t> count = writeSome(offset + done, bytes.subspan(done));
        if (!count)
            failTo("write", name);
        done += *count;
    }
}

} // namespace stipple::inline io

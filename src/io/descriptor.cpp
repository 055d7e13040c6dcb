#include "io/descriptor.hpp"

#include "core/fail.hpp"

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace stipple::inline io {

void failWithErrno(const std::string& name, std::string_view action) {
    fail(ErrorKind::io, "{}: cannot {}: {}", name, action, std::generic_category().message(errno));
}

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
}

Descriptor::~Descriptor() {
    if (isOpen())
        close(number_);
}

void Descriptor::read(std::uint64_t offset, std::span<std::uint8_t> into, const std::string& name) const {
    for (std::size_t done = 0; done < into.size();) {
        const ssize_t count =
            pread(number_, into.data() + done, into.size() - done, static_cast<off_t>(offset + done));
        if (count > 0)
            done += count;
        else if (count == 0)
            fail(ErrorKind::io, "{}: was cut short at offset {} while being read", name, offset + done);
        else if (errno != EINTR)
            failWithErrno(name, "read");
    }
}

void Descriptor::write(std::uint64_t offset, ByteView bytes, const std::string& name) const {
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t count =
            pwrite(number_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
        if (count >= 0)
            done += count;
        else if (errno != EINTR)
            failWithErrno(name, "write");
    }
}

} // namespace stipple::inline io

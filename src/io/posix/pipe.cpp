#include "io/file_resource.hpp"
#include "io/posix/native.hpp"
#include "io/spool.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>

namespace stipple::inline io {

ResourcePtr drainPipe(const std::string& path, const Job& job) {
    if (std::error_code ignored; !std::filesystem::is_fifo(path, ignored))
        return nullptr;
    const Descriptor pipe = Descriptor::openToRead(path);
    if (!pipe.isOpen())
        failTo("open", path);
    constexpr int kPollMilliseconds = 20;
    Spool spool;
    Bytes piece(1 << 20);
    for (pollfd watch{numberOf(pipe), POLLIN};; poll(&watch, 1, kPollMilliseconds)) {
        job.throwIfCancelled();
        const ssize_t count = read(numberOf(pipe), piece.data(), piece.size());
        if (count > 0) {
            spool.append(ByteView(piece).first(count));
            job.countRead(count);
        } else if (count < 0 && errno != EAGAIN && errno != EINTR) {
            failTo("read", path);
        } else if (count == 0 && (spool.size() > 0 || watch.revents & POLLHUP)) {
            // A named pipe also reads as empty while it waits for its first writer.
            return resourceOver(std::move(spool), {.location = path, .name = path, .isPiped = true});
        }
    }
}

} // namespace stipple::inline io

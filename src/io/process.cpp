#include "io/process.hpp"

#include "core/fail.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

namespace stipple::inline io {
namespace {

constexpr int kCancellationPollMs = 50;
constexpr std::size_t kKeptPrintedBytes = 600;

/// Returns our end and the child's. Unlike a pipe, a socket can be written without the risk of SIGPIPE, whose
/// handling belongs to the application.
std::array<Descriptor, 2> connection(const std::string& name) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        failWithErrno(name, "start");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

} // namespace

ChildProcess::ChildProcess(std::vector<std::string> arguments, std::string_view remedy)
    : name_(arguments.at(0)) {
    auto [input, childsInput] = connection(name_);
    auto [output, childsOutput] = connection(name_);
    std::vector<char*> words;
    for (std::string& argument : arguments)
        words.push_back(argument.data());
    words.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, childsInput.number(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, childsOutput.number(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, childsOutput.number(), STDERR_FILENO);
    // In a group of its own it does not get the terminal's Ctrl-C, which would look like a failure.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    const int error = posix_spawnp(&id_, words[0], &actions, &attributes, words.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
        fail(ErrorKind::unsupported, "{} cannot be started: {}; {}", name_,
             error == ENOENT ? "it is not on the PATH" : std::strerror(error), remedy);
    input_ = std::move(input);
    output_ = std::move(output);
}

ChildProcess::~ChildProcess() {
    if (id_ == 0)
        return;
    kill(-id_, SIGKILL);
    waitpid(id_, nullptr, 0);
}

bool ChildProcess::listen(const Job& job) {
    job.throwIfCancelled();
    std::array<pollfd, 2> awaited{{{output_.number(), POLLIN}, {input_.number(), POLLOUT}}};
    if (poll(awaited.data(), awaited.size(), kCancellationPollMs) > 0 && awaited[0].revents != 0) {
        std::array<char, 4096> text{};
        const ssize_t count = read(output_.number(), text.data(), text.size());
        if (count <= 0)
            output_ = Descriptor();
        printed_.append(text.data(), std::max<ssize_t>(count, 0));
        printed_.erase(0, printed_.size() - std::min(printed_.size(), kKeptPrintedBytes));
    }
    return output_.isOpen();
}

bool ChildProcess::feed(ByteView bytes, const Job& job) {
    while (!bytes.empty()) {
        listen(job);
        const ssize_t sent = send(input_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && errno != EAGAIN && errno != EINTR)
            return false;
        bytes = bytes.subspan(std::max<ssize_t>(sent, 0));
    }
    return true;
}

ChildProcess::Ending ChildProcess::finish(const Job& job) {
    input_ = Descriptor();
    while (listen(job)) {
    }
    int status = 0;
    for (; waitpid(id_, &status, WNOHANG) == 0; poll(nullptr, 0, 1))
        job.throwIfCancelled();
    id_ = 0;
    printed_.erase(printed_.find_last_not_of(" \r\n") + 1);
    std::ranges::replace(printed_, '\n', ' ');
    return {status == 0, fmt::format("{} {} {}{}{}", name_,
                                     WIFSIGNALED(status) ? "was ended by signal" : "ended with status",
                                     WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status),
                                     printed_.empty() ? "" : ": ", printed_)};
}

} // namespace stipple::inline io

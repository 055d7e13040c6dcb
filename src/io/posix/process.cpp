#include "io/process.hpp"

#include "io/posix/native.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#ifdef __APPLE__
extern "C" char** environ;
#endif

namespace stipple::inline io {
namespace {

/// Returns our end and the child's. Unlike a pipe, a socket can be written without the risk of SIGPIPE, whose
/// handling belongs to the application.
std::array<Descriptor, 2> connection(const std::string& name) {
    std::array<int, 2> ends{};
#ifdef SOCK_CLOEXEC
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
#else
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0 || fcntl(ends[0], F_SETFD, FD_CLOEXEC) != 0 ||
        fcntl(ends[1], F_SETFD, FD_CLOEXEC) != 0)
#endif
        failTo("start", name);
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

} // namespace

struct ChildProcess::Running {
    pid_t id = 0;
    Descriptor input;
    Descriptor output;

    /// Waits a moment for it to print, or to take more input. Returns false once it has closed its output.
    bool listen(ChildProcess& process, const Job& job) {
        job.throwIfCancelled();
        std::array<pollfd, 2> awaited{{{numberOf(output), POLLIN}, {numberOf(input), POLLOUT}}};
        if (poll(awaited.data(), awaited.size(), kCancellationPollMs) > 0 && awaited[0].revents != 0) {
            std::array<char, 4096> text{};
            if (const ssize_t count = read(numberOf(output), text.data(), text.size()); count > 0)
                process.hear(std::string_view(text.data(), count));
            else
                output = Descriptor();
        }
        return output.isOpen();
    }
};

ChildProcess::ChildProcess(std::vector<std::string> arguments, std::string_view remedy)
    : name_(arguments.at(0)), running_(std::make_unique<Running>()) {
    auto [input, childsInput] = connection(name_);
    auto [output, childsOutput] = connection(name_);
    std::vector<char*> words;
    for (std::string& argument : arguments)
        words.push_back(argument.data());
    words.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, numberOf(childsInput), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, numberOf(childsOutput), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, numberOf(childsOutput), STDERR_FILENO);
    // In a group of its own it does not get the terminal's Ctrl-C, which would look like a failure.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    const int error = posix_spawnp(&running_->id, words[0], &actions, &attributes, words.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
        refuse({error, std::generic_category()}, remedy);
    running_->input = std::move(input);
    running_->output = std::move(output);
}

ChildProcess::~ChildProcess() {
    if (running_->id == 0)
        return;
    kill(-running_->id, SIGKILL);
    waitpid(running_->id, nullptr, 0);
}

bool ChildProcess::feed(ByteView bytes, const Job& job) {
    while (!bytes.empty()) {
        running_->listen(*this, job);
        const ssize_t sent =
            send(numberOf(running_->input), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0 && errno != EAGAIN && errno != EINTR)
            return false;
        bytes = bytes.subspan(std::max<ssize_t>(sent, 0));
    }
    return true;
}

ChildProcess::Ending ChildProcess::finish(const Job& job) {
    running_->input = Descriptor();
    while (running_->listen(*this, job)) {
    }
    int status = 0;
    for (; waitpid(running_->id, &status, WNOHANG) == 0; poll(nullptr, 0, 1))
        job.throwIfCancelled();
    running_->id = 0;
    return endingOf(status == 0, WIFSIGNALED(status)
                                     ? fmt::format("was ended by signal {}", WTERMSIG(status))
                                     : fmt::format("ended with status {}", WEXITSTATUS(status)));
}

} // namespace stipple::inline io

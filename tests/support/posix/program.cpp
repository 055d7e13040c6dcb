#include "support/program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;

std::vector<char*> pointersTo(const std::vector<std::string>& texts) {
    std::vector<char*> pointers;
    pointers.reserve(texts.size());
    for (const std::string& text : texts)
        pointers.push_back(const_cast<char*>(text.c_str()));
    return pointers;
}

} // namespace

Program::Program(const std::vector<std::string>& arguments, const std::vector<std::string>& environment,
                 const std::string& name) {
    const char* const other = std::getenv("STIPPLE_TEST_PROGRAM");
    const std::string program = fs::path(other ? other : STIPPLE_PROGRAM).replace_filename(name);
    std::vector<char*> words = pointersTo(arguments);
    words.insert(words.begin(), const_cast<char*>(program.c_str()));
    words.push_back(nullptr);
    std::vector<char*> settings = pointersTo(environment);
    for (char** setting = environ; *setting; ++setting)
        settings.push_back(*setting);
    settings.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (streams_ / "out").c_str(), O_WRONLY | O_CREAT,
                                     0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (streams_ / "err").c_str(), O_WRONLY | O_CREAT,
                                     0600);
    const int error = posix_spawn(&id_, program.c_str(), &actions, nullptr, words.data(), settings.data());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
        throw std::runtime_error("cannot start " + program);
}

Program::~Program() {
    signal(SIGKILL);
    if (id_ > 0)
        waitpid(id_, nullptr, 0);
}

void Program::waitUntilWritingIn(const fs::path& folder) const {
    const fs::path wanted = fs::canonical(folder);
    for (siginfo_t ended{}; waitid(P_PID, id_, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid == 0;
         usleep(1000)) {
        std::error_code gone;
        for (fs::directory_iterator file("/proc/" + std::to_string(id_) + "/fd", gone); file != end(file);
             file.increment(gone))
            if (fs::read_symlink(*file, gone).parent_path() == wanted)
                return;
    }
}

bool Program::hasLoaded(std::string_view library) const {
    return readFile("/proc/" + std::to_string(id_) + "/maps").find(library) != std::string::npos;
}

void Program::signal(int number) const {
    if (id_ > 0)
        kill(id_, number);
}

Outcome Program::wait() {
    int status = 0;
    waitpid(std::exchange(id_, 0), &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), readFile(streams_ / "out"),
            readFile(streams_ / "err")};
}

} // namespace stipple::test

#include "support/program.hpp"

#include "io/windows/native.hpp"
#include "io/windows/process.hpp"

#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace stipple::test {

namespace fs = std::filesystem;

Program::Program(const std::vector<std::string>& arguments, const std::vector<std::string>& environment,
                 const std::string& name) {
    const char* const other = std::getenv("STIPPLE_TEST_PROGRAM");
    std::vector words{fs::path(other ? other : STIPPLE_PROGRAM).replace_filename(name + ".exe").string()};
    words.insert(words.end(), arguments.begin(), arguments.end());

    std::wstring settings;
    for (const std::string& setting : environment)
        settings += fs::path(setting).native() + L'\0';
    wchar_t* const ours = GetEnvironmentStringsW();
    for (const wchar_t* setting = ours; *setting; setting += std::wcslen(setting) + 1)
        settings += std::wstring(setting) + L'\0';
    FreeEnvironmentStringsW(ours);

    const Descriptor out = openShared(streams_ / "out", GENERIC_WRITE, 0, CREATE_NEW);
    const Descriptor err = openShared(streams_ / "err", GENERIC_WRITE, 0, CREATE_NEW);
    for (HANDLE stream : {handleOf(out), handleOf(err)})
        SetHandleInformation(stream, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    STARTUPINFOW startup{.cb = sizeof startup,
                         .dwFlags = STARTF_USESTDHANDLES,
                         .hStdOutput = handleOf(out),
                         .hStdError = handleOf(err)};
    PROCESS_INFORMATION child{};
    if (!CreateProcessW(nullptr, commandLineOf(words).data(), nullptr, nullptr, TRUE,
                        CREATE_UNICODE_ENVIRONMENT, settings.data(), nullptr, &startup, &child))
        throw std::runtime_error("cannot start " + words[0]);
    CloseHandle(child.hThread);
    handle_ = child.hProcess;
}

Program::~Program() {
    signal(SIGTERM);
    if (handle_)
        WaitForSingleObject(handleOf(own(handle_)), INFINITE);
}

void Program::waitUntilWritingIn(const fs::path& folder) const {
    while (WaitForSingleObject(handle_, 1) == WAIT_TIMEOUT)
        for (const fs::directory_entry& entry : fs::directory_iterator(folder))
            if (entry.path().filename().string().starts_with(".stipple-"))
                return;
}

void Program::signal(int number) const {
    if (handle_)
        TerminateProcess(handle_, static_cast<UINT>(-number));
}

Outcome Program::wait() {
    const Descriptor process = own(std::exchange(handle_, nullptr));
    WaitForSingleObject(handleOf(process), INFINITE);
    DWORD status = 0;
    GetExitCodeProcess(handleOf(process), &status);
    return {static_cast<int>(status), readFile(streams_ / "out"), readFile(streams_ / "err")};
}

} // namespace stipple::test

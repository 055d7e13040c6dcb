#include "io/process.hpp"

#include "io/paths.hpp"
#include "io/scratch_file.hpp"
#include "io/windows/native.hpp"
#include "io/windows/process.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

constexpr DWORD kPipeBytes = 1 << 20;

/// Looks beside this program and on the PATH. Windows itself would try the current folder too, where anyone's
/// download may have left a program.
std::wstring findProgram(const std::string& name) {
    std::wstring ours(1 << 15, L'\0');
    ours.resize(GetModuleFileNameW(nullptr, ours.data(), static_cast<DWORD>(ours.size())));
    std::wstring folders = fs::path(ours).parent_path().native() + L';' + variableOfEnvironment(L"PATH");
    // An empty entry would stand for the current folder.
    const auto repeats =
        std::ranges::unique(folders, [](wchar_t a, wchar_t b) { return a == L';' && b == L';'; });
    folders.erase(repeats.begin(), repeats.end());
    return textFrom([&](wchar_t* text, DWORD room) {
        return SearchPathW(folders.c_str(), fs::path(name).c_str(), L".exe", room, text, nullptr);
    });
}

/// Starts the program without letting it run. Returns nothing if that fails.
std::optional<PROCESS_INFORMATION> startSuspended(const std::wstring& program, std::wstring commandLine,
                                                  HANDLE input, HANDLE output) {
    // The list keeps the child from inheriting what another thread has made for its own.
    std::array inherited{input, output};
    for (HANDLE handle : inherited)
        SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    SIZE_T listBytes = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &listBytes);
    Bytes list(listBytes);
    STARTUPINFOEXW startup{.StartupInfo = {.cb = sizeof startup,
                                           .dwFlags = STARTF_USESTDHANDLES,
                                           .hStdInput = input,
                                           .hStdOutput = output,
                                           .hStdError = output},
                           .lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(list.data())};
    InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &listBytes);
    UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited.data(),
                              sizeof inherited, nullptr, nullptr);
    // Without our console it does not get Ctrl-C, which would look like a failure.
    PROCESS_INFORMATION child{};
    const BOOL isStarted = CreateProcessW(program.c_str(), commandLine.data(), nullptr, nullptr, TRUE,
                                          CREATE_SUSPENDED | CREATE_NO_WINDOW | EXTENDED_STARTUPINFO_PRESENT,
                                          nullptr, nullptr, &startup.StartupInfo, &child);
    DeleteProcThreadAttributeList(startup.lpAttributeList);
    return isStarted ? std::optional(child) : std::nullopt;
}

} // namespace

std::wstring commandLineOf(std::span<const std::string> arguments) {
    std::string line;
    for (const std::string& argument : arguments) {
        line += line.empty() ? "\"" : " \"";
        // Backslashes stand for themselves, except before a quote.
        std::size_t backslashes = 0;
        for (const char letter : argument) {
            line.append(letter == '"' ? backslashes + 1 : 0, '\\') += letter;
            backslashes = letter == '\\' ? backslashes + 1 : 0;
        }
        line.append(backslashes, '\\') += '"';
    }
    return fs::path(line).native();
}

struct ChildProcess::Running {
    explicit Running(const std::string& name) : output(fs::temp_directory_path(), name) {}

    /// What it prints goes to a file, so that it never waits for us to listen.
    ScratchFile output;
    Descriptor input;
    Descriptor process;

    /// When this closes, even by a kill of ours, the child and all that it started are killed.
    Descriptor job = own(CreateJobObjectW(nullptr, nullptr));
};

ChildProcess::ChildProcess(std::vector<std::string> arguments, std::string_view remedy)
    : name_(arguments.at(0)), running_(std::make_unique<Running>(name_)) {
    const std::wstring program = findProgram(name_);
    if (program.empty())
        refuse(std::make_error_code(std::errc::no_such_file_or_directory), remedy);

    // Only a pipe with a name can be written without waiting.
    const std::wstring pipe = LR"(\\.\pipe\)" + hiddenPathIn({}).native();
    running_->input = own(CreateNamedPipeW(
        pipe.c_str(), PIPE_ACCESS_OUTBOUND | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
        PIPE_REJECT_REMOTE_CLIENTS, 1, kPipeBytes, 0, 0, nullptr));
    if (!running_->input.isOpen())
        failTo("start", name_);
    const Descriptor input =
        own(CreateFileW(pipe.c_str(), GENERIC_READ, 0, nullptr, OPEN_EXISTING, 0, nullptr));
    const Descriptor output = openShared(running_->output.pathForChild(), GENERIC_WRITE);
    if (!input.isOpen() || !output.isOpen())
        failTo("start", name_);

    const auto child = startSuspended(program, commandLineOf(arguments), handleOf(input), handleOf(output));
    if (!child)
        refuse(lastError(), remedy);
    running_->process = own(child->hProcess);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{
        .BasicLimitInformation = {.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE}};
    SetInformationJobObject(handleOf(running_->job), JobObjectExtendedLimitInformation, &limits,
                            sizeof limits);
    AssignProcessToJobObject(handleOf(running_->job), child->hProcess);
    ResumeThread(handleOf(own(child->hThread)));
}

ChildProcess::~ChildProcess() {
    TerminateProcess(handleOf(running_->process), 1);
    WaitForSingleObject(handleOf(running_->process), INFINITE);
}

bool ChildProcess::feed(ByteView bytes, const Job& job) {
    HANDLE pipe = handleOf(running_->input);
    while (!bytes.empty()) {
        job.throwIfCancelled();
        Request request(running_->input);
        const auto size = static_cast<DWORD>(std::min<std::size_t>(bytes.size(), kPipeBytes));
        if (!WriteFile(pipe, bytes.data(), size, nullptr, request.overlapped()) &&
            GetLastError() != ERROR_IO_PENDING)
            return false;
        try {
            while (WaitForSingleObject(request.overlapped()->hEvent, kCancellationPollMs) == WAIT_TIMEOUT)
                job.throwIfCancelled();
        } catch (...) {
            CancelIoEx(pipe, request.overlapped());
            request.wait(TRUE);
            throw;
        }
        const std::optional<std::size_t> sent = request.wait(TRUE);
        if (!sent)
            return false;
        bytes = bytes.subspan(*sent);
    }
    return true;
}

ChildProcess::Ending ChildProcess::finish(const Job& job) {
    running_->input = Descriptor();
    while (WaitForSingleObject(handleOf(running_->process), kCancellationPollMs) == WAIT_TIMEOUT)
        job.throwIfCancelled();
    DWORD status = 1;
    GetExitCodeProcess(handleOf(running_->process), &status);

    const Descriptor& output = running_->output.descriptor();
    const std::uint64_t size = output.facts().value_or(FileFacts{}).size;
    Bytes last(std::min<std::uint64_t>(size, 4096));
    output.read(size - last.size(), last, name_);
    hear(asText(last));
    return endingOf(status == 0, fmt::format("ended with status {}", status));
}

} // namespace stipple::inline io

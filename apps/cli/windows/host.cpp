#include "../host.hpp"

#include <windows.h>
// These headers need <windows.h> first.
#include <fcntl.h>
#include <io.h>
#include <psapi.h>
#include <winternl.h>

#include <cstdio>

#ifdef __MINGW32__
/// No shell of Windows expands *.ply, so the C library is asked to.
extern "C" {
int _dowildcard = 1;
}
#endif

namespace stipple::cli {
namespace {

void (*interruptHandler)() = nullptr;

BOOL WINAPI onConsoleEvent(DWORD event) {
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        return FALSE;
    interruptHandler();
    return TRUE;
}

/// The manifest lifts the limit of 260 characters only where an administrator has allowed it. This is the bit
/// that Windows then sets, and Go's runtime sets it likewise for all its programs.
void allowLongPaths() {
    constexpr BYTE kIsLongPathAware = 0x80;
    NtCurrentTeb()->ProcessEnvironmentBlock->Reserved2[0] |= kIsLongPathAware;
}

} // namespace

void prepareProcess(void (*onInterrupt)()) {
    interruptHandler = onInterrupt;
    SetConsoleCtrlHandler(onConsoleEvent, TRUE);
    allowLongPaths();
    // The current folder may be anyone's download, so no library is loaded from it.
    SetDllDirectoryW(L"");
    // Results are then the same bytes on every system.
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
}

bool hasTerminal() {
    DWORD mode = 0;
    return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode);
}

std::uint64_t processBytes() {
    PROCESS_MEMORY_COUNTERS counters{};
    GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return counters.WorkingSetSize;
}

} // namespace stipple::cli

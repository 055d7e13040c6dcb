#include "io/deferred_signals.hpp"

#include <windows.h>

#include <condition_variable>
#include <mutex>

// Windows calls the handlers of a console's events on a thread of their own, the newest first. Ours only
// waits, and then lets the next one have the event.

namespace stipple::inline io {
namespace {

std::mutex holdersMutex;
std::condition_variable holdersChanged;
int holders = 0;
int waitingEvents = 0;

BOOL WINAPI defer(DWORD /*event*/) {
    std::unique_lock lock(holdersMutex);
    ++waitingEvents;
    holdersChanged.wait(lock, [] { return holders == 0; });
    --waitingEvents;
    holdersChanged.notify_all();
    return FALSE;
}

/// It stays from the first use on, since changing the handlers would wait for one that is running.
struct Handler {
    Handler() { SetConsoleCtrlHandler(defer, TRUE); }
    ~Handler() { SetConsoleCtrlHandler(defer, FALSE); }
};

} // namespace

DeferredSignals::DeferredSignals() {
    static const Handler handler;
    std::unique_lock lock(holdersMutex);
    // Otherwise threads that take turns could keep an event waiting for ever.
    holdersChanged.wait(lock, [] { return waitingEvents == 0; });
    ++holders;
}

DeferredSignals::~DeferredSignals() {
    const std::scoped_lock lock(holdersMutex);
    --holders;
    holdersChanged.notify_all();
}

} // namespace stipple::inline io

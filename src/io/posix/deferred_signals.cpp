#include "io/deferred_signals.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>

// A signal mask would not do, since it covers one thread and the signal may go to any other. Handlers belong
// to the whole process, so this state does too.

namespace stipple::inline io {
namespace {

constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};

std::mutex mutex;
std::condition_variable delivered;
int holders = 0;
std::array<struct sigaction, kSignals.size()> earlier;

/// This has a bit for each signal's number.
std::atomic<unsigned> pending = 0;

void defer(int signal) {
    pending |= 1U << signal;
}

} // namespace

DeferredSignals::DeferredSignals() {
    std::unique_lock lock(mutex);
    // Otherwise threads that take turns could keep a signal waiting for ever.
    delivered.wait(lock, [] { return holders == 0 || pending == 0; });
    if (holders++ > 0)
        return;
    struct sigaction deferring{};
    deferring.sa_handler = defer;
    deferring.sa_flags = SA_RESTART;
    for (std::size_t i = 0; i < kSignals.size(); ++i)
        sigaction(kSignals[i], &deferring, &earlier[i]);
}

DeferredSignals::~DeferredSignals() {
    std::unique_lock lock(mutex);
    if (--holders > 0)
        return;
    for (std::size_t i = 0; i < kSignals.size(); ++i) {
        struct sigaction current{};
        sigaction(kSignals[i], &earlier[i], &current);
        // A handler that the application has set meanwhile stays.
        if (current.sa_handler != defer)
            sigaction(kSignals[i], &current, nullptr);
    }
    const unsigned due = pending.exchange(0);
    for (const int signal : kSignals)
        if (due & 1U << signal)
            kill(getpid(), signal);
    delivered.notify_all();
}

} // namespace stipple::inline io

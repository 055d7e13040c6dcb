#pragma once

namespace stipple::inline io {

/// While any of these lives, SIGINT, SIGTERM and SIGHUP wait, or on Windows Ctrl-C and the closing of the
/// console. When the last one ends they are delivered to whatever handled them before, which may end the
/// process.
class DeferredSignals {
public:
    DeferredSignals();
    DeferredSignals(const DeferredSignals&) = delete;
    DeferredSignals& operator=(const DeferredSignals&) = delete;
    ~DeferredSignals();
};

} // namespace stipple::inline io

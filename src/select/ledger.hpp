#pragma once

#include "core/fail.hpp"

#include <cstdint>
#include <memory>
#include <string_view>

namespace stipple {

/// The GPU memory that a scene and its views hold, under one ceiling.
class Ledger {
    struct Refund {
        std::uint64_t bytes;
        void operator()(Ledger* ledger) const { ledger->used_ -= bytes; }
    };

public:
    /// Gives its bytes back when it is destroyed, which must be before the ledger is.
    using Charge = std::unique_ptr<Ledger, Refund>;

    explicit Ledger(std::uint64_t ceiling) : ceiling_(ceiling) {}
    Ledger(const Ledger&) = delete;
    Ledger& operator=(const Ledger&) = delete;

    std::uint64_t used() const { return used_; }
    std::uint64_t available() const { return ceiling_ - used_; }

    /// Throws if `bytes` more would pass the ceiling. `what` is the subject of the message.
    void require(std::uint64_t bytes, std::string_view what) const {
        constexpr double kMiB = 1 << 20;
        if (bytes > available())
            fail(ErrorKind::limit,
                 "{} would take {:.1f} MiB of GPU memory, and {:.1f} MiB of the {:.1f} MiB ceiling are left",
                 what, static_cast<double>(bytes) / kMiB, static_cast<double>(available()) / kMiB,
                 static_cast<double>(ceiling_) / kMiB);
    }

    Charge charge(std::uint64_t bytes, std::string_view what) {
        require(bytes, what);
        used_ += bytes;
        return {this, {bytes}};
    }

private:
    std::uint64_t ceiling_;
    std::uint64_t used_ = 0;
};

} // namespace stipple

#pragma once

#include "core/fail.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>

namespace stipple::inline core {

enum class Account { pool, views, meshes };

/// The ledger counts the GPU memory that a scene and its views hold, under one ceiling. Any thread may use
/// it.
class Ledger {
    using Balance = std::atomic<std::uint64_t>;

    struct Refund {
        std::uint64_t bytes;
        Balance* total;
        void operator()(Balance* balance) const {
            *balance -= bytes;
            *total -= bytes;
        }
    };

public:
    /// Gives its bytes back when it is destroyed, which must be before the ledger is.
    using Charge = std::unique_ptr<Balance, Refund>;

    explicit Ledger(std::uint64_t ceiling) : fullCeiling_(ceiling), ceiling_(ceiling) {}

    /// These return the ceiling in force, and the one that the ledger was made with.
    std::uint64_t ceiling() const { return ceiling_; }
    std::uint64_t fullCeiling() const { return fullCeiling_; }

    /// These two follow what the device can give. More than a lowered ceiling may be in use.
    void lowerTo(std::uint64_t bytes) {
        const std::scoped_lock lock(charging_);
        ceiling_ = std::min(ceiling(), bytes);
    }
    void raiseTo(std::uint64_t bytes) {
        const std::scoped_lock lock(charging_);
        ceiling_ = std::clamp(bytes, ceiling(), fullCeiling_);
    }

    std::uint64_t used(Account account) const { return balances_[static_cast<std::size_t>(account)]; }
    std::uint64_t used() const { return total_; }

    /// Returns what is left of the ceiling, if the caller first gives back `returned` bytes.
    std::uint64_t available(std::uint64_t returned = 0) const {
        const std::uint64_t most = ceiling_;
        return most - std::min(used() - returned, most);
    }

    /// Returns what must be given back for `bytes` more to fit.
    std::uint64_t shortfall(std::uint64_t bytes) const {
        const std::uint64_t needed = used() + bytes;
        return needed - std::min(needed, ceiling());
    }

    /// Returns an ending for a message about the ceiling that says why it is lowered, or "" if it is not.
    std::string_view whyLowered() const {
        return ceiling() < fullCeiling_ ? ", since the rest of the GPU's memory is in use" : "";
    }

    /// Throws if `bytes` more would pass the ceiling. `what` is the subject of the message.
    void require(std::uint64_t bytes, std::string_view what) const {
        constexpr double kMiB = 1 << 20;
        if (bytes > available())
            fail(
                ErrorKind::limit,
                "{} would take {:.1f} MiB of GPU memory, and {:.1f} MiB of the {:.1f} MiB ceiling are left{}",
                what, static_cast<double>(bytes) / kMiB, static_cast<double>(available()) / kMiB,
                static_cast<double>(ceiling()) / kMiB, whyLowered());
    }

    /// Keeps other threads from taking what is available, while this one decides how much to take.
    std::unique_lock<std::recursive_mutex> hold() { return std::unique_lock(charging_); }

    Charge charge(Account account, std::uint64_t bytes, std::string_view what) {
        const std::scoped_lock lock(charging_);
        require(bytes, what);
        Balance& balance = balances_[static_cast<std::size_t>(account)];
        balance += bytes;
        total_ += bytes;
        return {&balance, {bytes, &total_}};
    }

private:
    const std::uint64_t fullCeiling_;
    std::atomic<std::uint64_t> ceiling_;
    std::array<Balance, 3> balances_{};

    /// The total is kept apart, as a sum of the balances could count bytes twice while they change accounts.
    Balance total_ = 0;
    std::recursive_mutex charging_;
};

} // namespace stipple::inline core

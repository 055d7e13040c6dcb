#pragma once

#include "select/request.hpp"

#include <span>

namespace stipple::inline select {

/// A catalogue tells which parts an asset has, and how much GPU memory they take.
class Catalogue {
public:
    virtual ~Catalogue() = default;

    /// Returns what the part's first `steps` take of the cache. Pages of nodes and linked assets take none.
    virtual std::uint64_t bytesOf(const Part& part, int steps) const = 0;

    /// Returns what a linked asset takes of the pool at present.
    virtual std::uint64_t linkedBytesOf(const Part& /*part*/) const { return 0; }

    /// Returns the box of the part's centres, in the asset's frame.
    virtual Extent extentOf(const Part& part) const = 0;

    /// The first steps of these parts make a picture of the whole asset, or of a clip's first moment. They
    /// take `coarsestBytes()`.
    std::span<const Part> coarsestParts() const { return coarsest_; }
    std::uint64_t coarsestBytes() const { return coarsestBytes_; }

protected:
    void addCoarsest(const Part& part, std::uint64_t bytes) {
        coarsest_.push_back(part);
        coarsestBytes_ += bytes;
    }

private:
    std::vector<Part> coarsest_;
    std::uint64_t coarsestBytes_ = 0;
};

} // namespace stipple::inline select

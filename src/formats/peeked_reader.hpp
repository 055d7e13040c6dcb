#pragma once

#include "formats/splat_reader.hpp"

#include <utility>

namespace stipple::inline formats {

/// Reads ahead to the first batch that has splats, so that it can be looked at before the rest of a chain is
/// built.
class PeekedReader final : public SplatReader {
public:
    explicit PeekedReader(std::unique_ptr<SplatReader> reader) : reader_(std::move(reader)) {
        while (!hasEnded_ && first_.empty())
            hasEnded_ = !reader_->read(first_);
    }

    std::span<const Splat> first() const { return first_.items; }
    const StreamHeader& header() const override { return reader_->header(); }

    bool read(Splats& batch) override {
        if (first_.empty())
            return !hasEnded_ && reader_->read(batch);
        batch = std::exchange(first_, {});
        return true;
    }

private:
    std::unique_ptr<SplatReader> reader_;
    Splats first_;
    bool hasEnded_ = false;
};

} // namespace stipple::inline formats

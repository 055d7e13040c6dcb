#pragma once

#include "formats/detect.hpp"
#include "io/referrer.hpp"
#include "load/sog_cache.hpp"
#include "load/sog_nodes.hpp"

#include <map>

namespace stipple::inline loading {

/// A Streamed SOG, read file by file.
class SogTree final : public TreeSource {
public:
    /// Reads the index, and the descriptions of the environment and of one file.
    SogTree(const DetectedSource& source, const ReadOptions& options, std::shared_ptr<SogCache> cache,
            const Job& job);
    ~SogTree() override { cache_->forget(this); }

    std::uint64_t batchOf(const Part& part, int /*step*/) const override { return contents_[part.id].file; }
    std::vector<Delivery> fetch(std::span<const Slice> slices, const Job& job) override;
    bool reopen(const Job& job) override;
    std::vector<Surfel> sample(const Job& job) override;

private:
    SogCache::File describeFile(std::size_t file, const Job& job) const;
    SogCache::File decodeFile(std::size_t file, const Job& job);
    std::unique_ptr<SplatReader> open(const SogCache::File& file, PartId content, const Job& job) const;
    void learnEncoding(const StreamedSogIndex& index, const Job& job);
    void noteFailure(std::size_t file, const Error& error);
    std::string identityOf(std::size_t file, const Job& job) const;
    std::uint32_t splatsOfEnvironment(const Job& job) const;

    const std::shared_ptr<const Referrer> referrer_;
    const std::shared_ptr<SogCache> cache_;
    const ReadOptions options_;

    /// The files are named as in the index.
    std::vector<std::string> files_;

    std::vector<SogNodes::Content> contents_;
    TrainingPixels trainingPixels_;

    /// Damage was found in these files. Each has the identity that it had when it was last retried.
    std::map<std::size_t, std::string> damaged_;
    std::mutex damageMutex_;
};

} // namespace stipple::inline loading

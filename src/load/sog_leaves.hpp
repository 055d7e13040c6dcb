#pragma once

#include "formats/detect.hpp"
#include "io/referrer.hpp"
#include "load/sog_cache.hpp"
#include "load/stream_source.hpp"
#include "select/leaf_tree.hpp"

#include <map>

namespace stipple::inline loading {

/// A Streamed SOG, read file by file. Its environment is one more leaf.
class SogLeaves final : public LeafSource {
public:
    /// Reads the index, and the descriptions of the environment and of one file.
    SogLeaves(const DetectedSource& source, const ReadOptions& options, std::shared_ptr<SogCache> cache,
              const Job& job);
    ~SogLeaves() override { cache_->forget(this); }

    const LeafTree& tree() const override { return tree_; }

    const AssetFacts& facts() const override { return facts_; }
    const Catalogue& catalogue() const override { return catalogue_; }
    std::size_t fingerprint() const override { return fingerprint_; }
    std::uint64_t tripOf(std::uint32_t part, int step) const override { return places_[part][step].file; }
    std::vector<Delivery> fetch(std::span<const Slice> slices, const Job& job) override;
    bool reopen(const Job& job) override;
    std::vector<SampledSplat> sample(const Job& job) override;

private:
    struct Place {
        std::size_t file;
        SogRun run;
    };

    SogCache::File describeFile(std::size_t file, const Job& job) const;
    SogCache::File decodeFile(std::size_t file, const Job& job);
    std::unique_ptr<SplatReader> open(const SogCache::File& file, const SogRun& run, const Job& job) const;
    void encode(SplatReader& reader, Delivery& delivery, const Job& job) const;
    void learnEncoding(std::optional<SplatModel> model, const Job& job);
    void noteFailure(std::size_t file, const Error& error);
    std::string identityOf(std::size_t file, const Job& job) const;
    std::uint32_t splatsOfEnvironment(const Job& job) const;

    const std::shared_ptr<const Referrer> referrer_;
    const std::shared_ptr<SogCache> cache_;
    const ReadOptions options_;

    /// As the index names them.
    std::vector<std::string> files_;

    /// For each leaf and step.
    std::vector<std::vector<Place>> places_;

    /// Those that are not the environment.
    std::uint32_t leafCount_ = 0;

    LeafTree tree_;
    AssetFacts facts_;
    TrainingPixels trainingPixels_;
    Catalogue catalogue_{false};
    std::size_t fingerprint_ = 0;

    /// The files in which damage was found, each with its identity when it was last tried again.
    std::map<std::size_t, std::string> damaged_;
    std::mutex damageMutex_;
};

} // namespace stipple::inline loading

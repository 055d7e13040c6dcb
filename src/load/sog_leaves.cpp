#include "load/sog_leaves.hpp"

#include "core/fail.hpp"
#include "core/splat_arrays.hpp"
#include "formats/sog/streamed_sog_index.hpp"
#include "formats/splat_streams.hpp"
#include "load/chunked_splats.hpp"
#include "select/range_allocator.hpp"

#include <algorithm>
#include <ranges>

namespace stipple::inline loading {
namespace {

/// Each of these costs a decoded file.
constexpr std::size_t kMostSampledFiles = 8;
constexpr std::uint64_t kSamples = 8192;

/// So many files may be unreadable before the encoding is known.
constexpr std::size_t kMostTries = 4;

std::uint64_t poolBytes(std::uint64_t splats, const AssetFacts& facts) {
    // Every chunk but the last fills whole granules.
    return RangeAllocator::roundUp(splats * (facts.recordBytes() + facts.shBytes()));
}

/// Files may differ in their SH degree, and an asset has one.
std::unique_ptr<SplatReader> atDegree(std::unique_ptr<SplatReader> reader, int degree) {
    StreamHeader header = reader->header();
    if (std::exchange(header.shDegree, degree) == degree)
        return reader;
    return changed(std::move(reader), header, [degree](Splats& batch) { setShDegree(batch, degree); });
}

} // namespace

SogLeaves::SogLeaves(const DetectedSource& source, const ReadOptions& options,
                     std::shared_ptr<SogCache> cache, const Job& job)
    : referrer_(source.referrer), cache_(std::move(cache)), options_(options) {
    const StreamedSogIndex index = parseStreamedSogIndex(*source.json);
    files_ = index.files;

    std::vector<LeafTree::LeafInput> leaves;
    std::vector<Bounds> boxes;
    for (const StreamedSogIndex::Node& node : index.nodes) {
        if (node.levels.empty())
            continue;
        LeafTree::LeafInput& leaf = leaves.emplace_back();
        for (const Vec3& corner : {node.bounds.min, node.bounds.max})
            for (Bounds* bounds : {&leaf.bounds, &facts_.bounds})
                bounds->include(corner);
        boxes.push_back(leaf.bounds);
        places_.emplace_back();
        for (const StreamedSogIndex::Level& level : node.levels | std::views::reverse) {
            leaf.levels.emplace_back(level.level, level.run.count);
            places_.back().push_back({level.file, level.run});
        }
    }
    leafCount_ = static_cast<std::uint32_t>(leaves.size());
    if (index.environment && options.environment) {
        files_.push_back(*index.environment);
        if (const std::uint32_t splats = splatsOfEnvironment(job); splats > 0) {
            leaves.push_back({.levels = {{0, splats}}});
            places_.push_back({{files_.size() - 1, {0, splats}}});
        }
    }
    // A name that is not allowed is refused now, and not when a view first wants it.
    for (const std::string& file : files_)
        referrer_->locate(file, job);
    tree_ = LeafTree(leaves);
    fingerprint_ = hashOf(std::as_bytes(std::span(boxes)));
    facts_.chunkCount = tree_.chunkCount();
    facts_.filterVariance = index.capture.filterVariance;
    facts_.up = index.capture.up;
    facts_.origin = index.capture.origin;
    learnEncoding(index.hasModel ? std::optional(index.capture.model) : std::nullopt, job);

    std::vector<std::uint64_t> stepBytes;
    for (const LeafTree::LeafInput& leaf : leaves) {
        stepBytes.clear();
        for (const auto& [level, splats] : leaf.levels)
            stepBytes.push_back(poolBytes(splats, facts_));
        const glm::dvec3 low = leaf.bounds.empty() ? glm::dvec3(0) : toGlm(leaf.bounds.min);
        const glm::dvec3 high = leaf.bounds.empty() ? glm::dvec3(0) : toGlm(leaf.bounds.max);
        catalogue_.addPart({(low + high) / 2.0, static_cast<float>(glm::distance(low, high) / 2)}, stepBytes);
        facts_.count += leaf.levels.back().second;
    }
    trainingPixels_ =
        TrainingPixels(index.capture, static_cast<double>(facts_.count), leafCount_, [&](std::size_t leaf) {
            return Region{{toGlm(boxes[leaf].min), toGlm(boxes[leaf].max)},
                          static_cast<double>(leaves[leaf].levels.back().second)};
        });
}

std::uint32_t SogLeaves::splatsOfEnvironment(const Job& job) const {
    try {
        return static_cast<std::uint32_t>(describeFile(files_.size() - 1, job).meta.header.maxCount);
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::cancelled)
            throw;
        // It fails again when a view wants it, and then costs no more than itself.
        return 1;
    }
}

/// The index does not say it, so a file of the finest level must.
void SogLeaves::learnEncoding(std::optional<SplatModel> model, const Job& job) {
    std::vector<std::size_t> files;
    for (std::size_t coarser = 0; coarser < StreamedSogIndex::kMaxLevels; ++coarser)
        for (const std::vector<Place>& steps : places_)
            if (coarser < steps.size() && files.size() < kMostTries &&
                std::ranges::count(files, steps.rbegin()[coarser].file) == 0)
                files.push_back(steps.rbegin()[coarser].file);
    std::exception_ptr firstFailure;
    for (const std::size_t file : files) {
        try {
            const StreamHeader header = describeFile(file, job).meta.header;
            facts_.shDegree = std::min({header.shDegree, options_.maxShDegree, kMaxDrawnShDegree});
            facts_.storedShDegree = facts_.shDegree;
            facts_.model = model.value_or(header.capture.model);
            return;
        } catch (const Error&) {
            job.throwIfCancelled();
            firstFailure = firstFailure ? firstFailure : std::current_exception();
        }
    }
    if (firstFailure)
        std::rethrow_exception(firstFailure);
}

SogCache::File SogLeaves::describeFile(std::size_t file, const Job& job) const {
    const DetectedSource source = detectSource(referrer_->open(files_[file], job));
    if (source.format != Format::sog)
        fail(ErrorKind::corrupt, "{}: is not a SOG", source.bytes->name());
    return {source.bytes, parseSogMeta(*source.json, *source.bytes)};
}

SogCache::File SogLeaves::decodeFile(std::size_t file, const Job& job) {
    return cache_->get({this, file}, [&] {
        SogCache::File decoded = describeFile(file, job);
        decoded.images = decodeSogImages(*decoded.source, decoded.meta, facts_.shDegree > 0);
        // Only its name is of use from here on, and it holds on to the job.
        decoded.source = memorySource(decoded.source->name(), {});
        return decoded;
    });
}

std::unique_ptr<SplatReader> SogLeaves::open(const SogCache::File& file, const SogRun& run,
                                             const Job& job) const {
    return atDegree(
        cleaned(openSog(file.source, file.meta, {.maxShDegree = facts_.shDegree}, {run}, file.images),
                file.source->name(), job),
        facts_.shDegree);
}

void SogLeaves::encode(SplatReader& reader, Delivery& delivery, const Job& job) const {
    ChunkedSplats chunks(reader, job, 0, LeafTree::kChunkSplats);
    const AssetFacts& facts = chunks.facts();
    const double thinning = static_cast<double>(places_[delivery.slice.part].back().run.count) /
                            std::max(static_cast<double>(facts.count), 1.0);
    delivery.records.resize(facts.count * facts.recordBytes());
    delivery.sh.resize(facts.count * facts.shBytes());
    for (std::size_t chunk = 0; chunk < facts.chunkCount; ++chunk) {
        const auto shareOf = [&](std::vector<std::byte>& bytes, std::uint64_t each) {
            return std::span(bytes).subspan(chunk * LeafTree::kChunkSplats * each,
                                            chunks.counts(chunk)[0] * each);
        };
        ChunkShape& shape = delivery.shapes.emplace_back(chunks.read(
            chunk, shareOf(delivery.records, facts.recordBytes()), shareOf(delivery.sh, facts.shBytes())));
        // A leaf takes its filter from the whole scene, but the environment is a capture of its own.
        if (delivery.slice.part < leafCount_)
            shape.filterScale = trainingPixels_.of({shape.extent, thinning * chunks.counts(chunk)[0]});
    }
}

std::vector<Delivery> SogLeaves::fetch(std::span<const Slice> slices, const Job& job) {
    const auto placeOf = [&](const Slice& slice) { return places_[slice.part][finestOf(slice.steps)]; };
    const std::size_t number = placeOf(slices.front()).file;
    SogCache::File file;
    try {
        file = decodeFile(number, job);
    } catch (const Error& error) {
        noteFailure(number, error);
        throw;
    }
    std::vector<Delivery> deliveries;
    for (const Slice& slice : slices) {
        Delivery& delivery = deliveries.emplace_back(Delivery{slice});
        try {
            encode(*open(file, placeOf(slice).run, job), delivery, job);
        } catch (const Error& error) {
            job.throwIfCancelled();
            noteFailure(number, error);
            delivery.failure = error;
        }
    }
    return deliveries;
}

void SogLeaves::noteFailure(std::size_t file, const Error& error) {
    if (const std::scoped_lock lock(damageMutex_); error.kind() == ErrorKind::corrupt)
        damaged_.try_emplace(file);
}

/// Of its description and its images together. Never empty.
std::string SogLeaves::identityOf(std::size_t file, const Job& job) const {
    std::string identity;
    const auto add = [&](const ByteSourcePtr& part) {
        identity += fmt::format("{} {} ", part->size(), part->identity());
    };
    try {
        add(referrer_->open(files_[file], job));
        const SogCache::File described = describeFile(file, job);
        std::ranges::for_each(described.source->siblings(described.meta.images), add);
    } catch (const Error& error) {
        job.throwIfCancelled();
        identity += error.what();
    }
    return identity;
}

/// A file may have been read while it was being uploaded.
bool SogLeaves::reopen(const Job& job) {
    std::unique_lock lock(damageMutex_);
    bool isNew = false;
    for (auto& [file, identity] : damaged_) {
        lock.unlock();
        const std::string current = identityOf(file, job);
        lock.lock();
        isNew = std::exchange(identity, current) != current || isNew;
    }
    if (isNew)
        cache_->forget(this);
    return isNew;
}

std::vector<SampledSplat> SogLeaves::sample(const Job& job) {
    std::map<std::size_t, std::vector<std::uint32_t>> leavesByFile;
    for (std::uint32_t leaf = 0; leaf < leafCount_; ++leaf)
        leavesByFile[places_[leaf].front().file].push_back(leaf);

    std::vector<SampledSplat> samples;
    double owed = 0.5;
    for (const auto& [number, leaves] : leavesByFile) {
        std::optional<SogCache::File> file;
        try {
            if (leavesByFile.size() <= kMostSampledFiles)
                file = decodeFile(number, job);
        } catch (const Error&) {
            job.throwIfCancelled();
        }
        for (const std::uint32_t leaf : leaves) {
            // By its finest level, so that a coarse sample frames the scene as all of it would.
            const auto finest = static_cast<double>(places_[leaf].back().run.count);
            owed += kSamples * finest / static_cast<double>(facts_.count);
            const auto count = static_cast<std::size_t>(owed);
            owed -= static_cast<double>(count);
            const Splats splats =
                file && count > 0 ? readAll(*open(*file, places_[leaf].front().run, job), job) : Splats{};
            for (std::size_t i = 0; i < count; ++i) {
                if (splats.size() == 0) {
                    const Catalogue::Sphere& sphere = catalogue_.sphere(leaf);
                    samples.push_back({toArray(sphere.centre), 1, sphere.radius});
                    continue;
                }
                const Splat& splat = splats.items[(2 * i + 1) * splats.size() / (2 * count)];
                const auto shrinking =
                    static_cast<float>(std::sqrt(static_cast<double>(splats.size()) / finest));
                samples.push_back({splat.position, splat.opacity, shrinking * reachOf(encodeWide(splat))});
            }
        }
    }
    return samples;
}

} // namespace stipple::inline loading

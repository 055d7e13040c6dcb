#include "load/sog_tree.hpp"

#include "core/fail.hpp"
#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"
#include "load/wide_record.hpp"

#include <algorithm>

namespace stipple::inline loading {
namespace {

/// Few files are sampled, since each must be decoded whole.
constexpr std::size_t kMostSampledFiles = 8;

/// At most this many files are tried to learn the encoding.
constexpr std::size_t kMostTries = 4;

} // namespace

SogTree::SogTree(const DetectedSource& source, const ReadOptions& options, std::shared_ptr<SogCache> cache,
                 const Job& job)
    : referrer_(source.referrer), cache_(std::move(cache)), options_(options) {
    const StreamedSogIndex index = parseStreamedSogIndex(*source.json);
    files_ = index.files;

    SogNodes nodes(index);
    for (const auto& [extent, splats] : nodes.finest) {
        for (const glm::dvec3 corner : {extent.low, extent.high})
            facts_.bounds.include(toArray(corner));
        facts_.count += static_cast<std::uint64_t>(splats);
    }
    if (index.environment && options.environment) {
        files_.push_back(*index.environment);
        const std::uint32_t splats = splatsOfEnvironment(job);
        if (splats > 0)
            nodes.addEnvironment(static_cast<std::uint32_t>(files_.size() - 1), splats);
        facts_.count += splats;
    }
    // A name that is not allowed is refused now, and not when a view first wants it.
    for (const std::string& file : files_)
        referrer_->locate(file, job);

    contents_ = std::move(nodes.contents);
    for (const Region& region : nodes.finest)
        fingerprint_ = fingerprint_ * 31 + hashOf(std::as_bytes(std::span(&region.extent, 1)));
    facts_.isOrdered = true;
    facts_.filterVariance = index.capture.filterVariance;
    facts_.up = index.capture.up;
    facts_.view = index.capture.view;
    facts_.origin = index.capture.origin;
    facts_.georeference = index.capture.georeference;
    learnEncoding(index, job);
    trainingPixels_ = TrainingPixels(index.capture, static_cast<double>(facts_.count), nodes.finest.size(),
                                     [&](std::size_t leaf) { return nodes.finest[leaf]; });
    setRoot(groupOf(std::move(nodes.tops)));
}

std::uint32_t SogTree::splatsOfEnvironment(const Job& job) const {
    try {
        return static_cast<std::uint32_t>(describeFile(files_.size() - 1, job).meta.header.maxCount);
    } catch (const Error& error) {
        if (error.kind() == ErrorKind::cancelled)
            throw;
        // The file fails again when a view wants it, and nothing else fails with it.
        return 1;
    }
}

/// The index does not state the encoding, so a file of the finest level must.
void SogTree::learnEncoding(const StreamedSogIndex& index, const Job& job) {
    std::vector<std::size_t> files;
    for (std::size_t level = 0; level < index.counts.size(); ++level)
        for (const StreamedSogIndex::Node& node : index.nodes)
            for (const StreamedSogIndex::Level& own : node.levels)
                if (own.level == level && files.size() < kMostTries &&
                    std::ranges::count(files, own.file) == 0)
                    files.push_back(own.file);
    if (files.empty() && !contents_.empty())
        files.push_back(contents_.front().file);
    std::exception_ptr firstFailure;
    for (const std::size_t file : files) {
        try {
            const StreamHeader header = describeFile(file, job).meta.header;
            facts_.shDegree = std::min({header.shDegree, options_.maxShDegree, kMaxDrawnShDegree});
            facts_.storedShDegree = facts_.shDegree;
            facts_.model = index.hasModel ? index.capture.model : header.capture.model;
            return;
        } catch (const Error&) {
            job.throwIfCancelled();
            firstFailure = firstFailure ? firstFailure : std::current_exception();
        }
    }
    if (firstFailure)
        std::rethrow_exception(firstFailure);
}

SogCache::File SogTree::describeFile(std::size_t file, const Job& job) const {
    const DetectedSource source = detectSource(referrer_->open(files_[file], job));
    if (source.format != Format::sog)
        fail(ErrorKind::corrupt, "{}: is not a SOG", source.bytes->name());
    return {source.bytes, parseSogMeta(*source.json, *source.bytes)};
}

SogCache::File SogTree::decodeFile(std::size_t file, const Job& job) {
    return cache_->get({this, file}, [&] {
        SogCache::File decoded = describeFile(file, job);
        decoded.images = decodeSogImages(*decoded.source, decoded.meta, facts_.shDegree > 0);
        // Only the source's name is needed from here on, and the source would keep the job alive.
        decoded.source = memorySource(decoded.source->name(), {});
        return decoded;
    });
}

std::unique_ptr<SplatReader> SogTree::open(const SogCache::File& file, PartId content, const Job& job) const {
    return atDegree(cleaned(openSog(file.source, file.meta, {.maxShDegree = facts_.shDegree},
                                    contents_[content].runs, file.images),
                            file.source->name(), job),
                    facts_.shDegree);
}

std::vector<Delivery> SogTree::fetch(std::span<const Slice> slices, const Job& job) {
    const std::size_t number = contents_[slices.front().part.id].file;
    SogCache::File file;
    try {
        file = decodeFile(number, job);
    } catch (const Error& error) {
        noteFailure(number, error);
        throw;
    }
    std::vector<Delivery> deliveries = deliverEach(slices, job, [&](Delivery& delivery, std::size_t) {
        const Part& part = delivery.slice.part;
        encode(*open(file, part.id, job), delivery, job);
        // A node takes its filter from the whole scene, but the environment is a capture of its own.
        if (!part.node().isEnvironment)
            for (auto& [shape, splats] : delivery.chunks)
                shape.filterScale = trainingPixels_.of({shape.extent, contents_[part.id].thinning * splats});
    });
    for (const Delivery& delivery : deliveries)
        if (delivery.failure)
            noteFailure(number, *delivery.failure);
    return deliveries;
}

void SogTree::noteFailure(std::size_t file, const Error& error) {
    if (const std::scoped_lock lock(damageMutex_); error.kind() == ErrorKind::corrupt)
        damaged_.try_emplace(file);
}

/// Returns an identity that covers the file's description and its images. It is never empty.
std::string SogTree::identityOf(std::size_t file, const Job& job) const {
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
bool SogTree::reopen(const Job& job) {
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

std::vector<Surfel> SogTree::sample(const Job& job) {
    std::map<std::size_t, std::vector<Part>> partsByFile;
    for (const Part& part : coarsestParts())
        if (!part.node().isEnvironment)
            partsByFile[contents_[part.id].file].push_back(part);

    std::vector<Surfel> samples;
    double owed = 0.5;
    for (const auto& [number, parts] : partsByFile) {
        std::optional<SogCache::File> file;
        try {
            if (partsByFile.size() <= kMostSampledFiles)
                file = decodeFile(number, job);
        } catch (const Error&) {
            job.throwIfCancelled();
        }
        for (const Part& part : parts) {
            // A node counts by its finest level, so that a coarse sample frames the scene as all of it would.
            const double thinning = contents_[part.id].thinning;
            owed += kMostSurfels * thinning * static_cast<double>(part.node().splats) /
                    static_cast<double>(facts_.count);
            const auto count = static_cast<std::size_t>(owed);
            owed -= static_cast<double>(count);
            const Splats splats = file && count > 0 ? readAll(*open(*file, part.id, job), job) : Splats{};
            const auto [low, high, reach] = part.node().extent;
            for (std::size_t i = 0; i < count; ++i)
                samples.push_back(
                    splats.empty()
                        ? Surfel{.position = (low + high) / 2.0F,
                                 .scales = glm::vec3(glm::distance(low, high) / 6)}
                        : surfelOf(splats.items[(2 * i + 1) * splats.size() / (2 * count)], thinning));
        }
    }
    return samples;
}

} // namespace stipple::inline loading

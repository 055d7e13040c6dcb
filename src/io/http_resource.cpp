#include "io/http_resource.hpp"

#include "core/fail.hpp"
#include "io/spool.hpp"

#include <algorithm>
#include <utility>

namespace stipple::inline io {
namespace {

/// This many bytes hold any header, so that telling a format takes no further request.
constexpr std::uint64_t kHeadBytes = DiskCache::kBlockBytes;

/// Takes the first reply.
class Opening final : public HttpReceiver {
public:
    /// JSON is read whole anyway, and only so may a server compress it.
    explicit Opening(const Url& url)
        : name_(url.name()), isJson_(lowerCased(url.path()).ends_with(".json")), wantsWhole_(isJson_) {}

    std::optional<ByteRange> wanted() const override {
        return wantsWhole_ ? std::nullopt : std::optional(ByteRange{0, kHeadBytes});
    }

    bool begin(const HttpReply& received) override {
        reply = received;
        download = {};
        // A range of a compressed file, or of one of unknown size, is of no use.
        if (reply.rangeOffset && (reply.isCompressed || !reply.size || reply.rangeOffset != 0)) {
            if (std::exchange(wantsWhole_, true))
                fail(ErrorKind::io, "{}: the server sends a part of it when asked for the whole", name_);
            needsAnother = true;
            return false;
        }
        const bool isStated = reply.size && !reply.isCompressed;
        limit_ = isJson_ ? kMaxRemoteJsonBytes : isStated ? *reply.size : kMaxUnstatedBytes;
        requireWithinLimit(reply.size.value_or(0));
        return true;
    }

    bool take(ByteView bytes) override {
        if (reply.size == 0)
            return false;
        requireWithinLimit(download.size() + bytes.size());
        download.append(bytes);
        return true;
    }

    HttpReply reply;
    /// This holds the start of the file, or all of it.
    Spool download;
    bool needsAnother = false;

private:
    void requireWithinLimit(std::uint64_t size) const {
        if (size > limit_)
            fail(ErrorKind::limit, "{}: is longer than the limit of {} bytes for such a reply", name_,
                 limit_);
    }

    std::string name_;
    bool isJson_;
    bool wantsWhole_;
    std::uint64_t limit_ = 0;
};

/// Takes a range, in as many pieces as it comes in.
class Filling final : public HttpReceiver {
public:
    Filling(const Resource::Description& file, std::uint64_t offset, std::span<std::uint8_t> into)
        : file_(file), offset_(offset), left_(into) {}

    std::uint64_t bytesLeft() const { return left_.size(); }

    std::optional<ByteRange> wanted() const override { return ByteRange{offset_, left_.size()}; }

    bool begin(const HttpReply& reply) override {
        if (reply.isCompressed || reply.size.value_or(file_.size) != file_.size ||
            (!reply.identity.empty() && reply.identity != file_.identity))
            fail(ErrorKind::io, "{}: has changed since it was opened", file_.name);
        // A cache in front of the server may send the whole file after all.
        if (reply.rangeOffset.value_or(0) > offset_)
            fail(ErrorKind::io, "{}: the server sends another range than it is asked for", file_.name);
        toSkip_ = offset_ - reply.rangeOffset.value_or(0);
        return true;
    }

    bool take(ByteView bytes) override {
        const std::size_t skipped = std::min<std::uint64_t>(toSkip_, bytes.size());
        const std::size_t taken = std::min(bytes.size() - skipped, left_.size());
        std::ranges::copy(bytes.subspan(skipped, taken), left_.begin());
        toSkip_ -= skipped;
        offset_ += taken;
        left_ = left_.subspan(taken);
        return skipped + taken == bytes.size();
    }

private:
    const Resource::Description& file_;
    std::uint64_t offset_;
    std::span<std::uint8_t> left_;
    std::uint64_t toSkip_ = 0;
};

class HttpResource final : public Resource {
public:
    HttpResource(const HttpRoute& route, std::uint64_t size, const std::string& identity, Spool head,
                 std::shared_ptr<HttpClient> client, const std::shared_ptr<DiskCache>& cache)
        : Resource({route.url.text(), route.url.name(), size, identity, head.size() < size,
                    route.target.text() == route.url.text() ? "" : route.target.text()}),
          route_(route), head_(std::move(head)), client_(std::move(client)),
          cache_(identity.empty() ? nullptr : cache),
          cacheKey_(fmt::format("{} {} {} {} {}", route.url.unsignedText(), route.target.unsignedText(), size,
                                identity, head_.checksum())) {}

    void read(std::uint64_t offset, std::span<std::uint8_t> into, const Job& job) const override {
        const std::size_t known =
            std::min<std::uint64_t>(head_.size() - std::min(offset, head_.size()), into.size());
        if (known > 0)
            head_.read(offset, into.first(known));
        if (known == into.size())
            return;
        if (cache_)
            readThroughCache(offset + known, into.subspan(known), job);
        else
            fetch(offset + known, into.subspan(known), job);
    }

private:
    void fetch(std::uint64_t offset, std::span<std::uint8_t> into, const Job& job) const {
        // A server may limit the length of a range.
        for (Filling filling(description(), offset, into); filling.bytesLeft() > 0;) {
            const std::uint64_t before = filling.bytesLeft();
            std::unique_lock lock(mutex_);
            HttpRoute route = route_;
            lock.unlock();
            route = client_->get(std::move(route), filling, job);
            lock.lock();
            route_ = std::move(route);
            if (filling.bytesLeft() == before)
                fail(ErrorKind::io, "{}: the server sends less than it is asked for", description().name);
        }
    }

    void readThroughCache(std::uint64_t offset, std::span<std::uint8_t> into, const Job& job) const {
        constexpr std::uint64_t kBlock = DiskCache::kBlockBytes;
        const auto deliver = [&](std::uint64_t block, ByteView bytes) {
            const std::uint64_t begin = std::max(offset, block * kBlock);
            const std::uint64_t end = std::min(offset + into.size(), block * kBlock + bytes.size());
            std::ranges::copy(bytes.subspan(begin - block * kBlock, end - begin),
                              into.subspan(begin - offset).begin());
        };
        const auto fetchBlocks = [&](std::uint64_t first, std::uint64_t end) {
            if (first >= end)
                return;
            Bytes bytes(std::min(end * kBlock, description().size) - first * kBlock);
            fetch(first * kBlock, bytes, job);
            for (std::uint64_t at = 0; at < bytes.size(); at += kBlock)
                cache_->keep(cacheKey_, first + at / kBlock,
                             ByteView(bytes).subspan(at, std::min(kBlock, bytes.size() - at)));
            deliver(first, bytes);
        };

        const std::uint64_t end = (offset + into.size() + kBlock - 1) / kBlock;
        std::uint64_t firstMissing = offset / kBlock;
        for (std::uint64_t block = firstMissing; block < end; ++block) {
            const std::optional<Bytes> kept = cache_->find(cacheKey_, block);
            if (!kept || kept->size() != std::min(kBlock, description().size - block * kBlock))
                continue;
            fetchBlocks(std::exchange(firstMissing, block + 1), block);
            deliver(block, *kept);
        }
        fetchBlocks(firstMissing, end);
    }

    mutable std::mutex mutex_;
    mutable HttpRoute route_;
    Spool head_;
    std::shared_ptr<HttpClient> client_;
    std::shared_ptr<DiskCache> cache_;
    std::string cacheKey_;
};

} // namespace

ResourcePtr openHttpResource(const Url& url, const std::shared_ptr<HttpClient>& client,
                             const std::shared_ptr<DiskCache>& cache, const Job& job) {
    Opening opening(url);
    HttpRoute route = client->get({url}, opening, job);
    if (opening.needsAnother)
        route = client->get(route, opening, job);
    const std::uint64_t size =
        opening.reply.rangeOffset ? opening.reply.size.value() : opening.download.size();
    return std::make_shared<HttpResource>(route, size, opening.reply.identity, std::move(opening.download),
                                          client, cache);
}

} // namespace stipple::inline io

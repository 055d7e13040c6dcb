#pragma once

#include "core/job.hpp"
#include "io/bytes.hpp"
#include "io/url.hpp"

#include <stipple/error.hpp>

#include <atomic>
#include <mutex>
#include <optional>

namespace stipple::inline io {

struct ByteRange {
    std::uint64_t offset = 0;
    std::uint64_t count = 0;

    bool operator==(const ByteRange&) const = default;
};

/// This is the head of a successful reply.
struct HttpReply {
    /// If the reply is a range, its body starts at this offset in the file.
    std::optional<std::uint64_t> rangeOffset;

    /// This is the size of the whole file, if the server states it.
    std::optional<std::uint64_t> size;

    /// This is the ETag, or else the time of the last change.
    std::string identity;

    /// The body is handed on unpacked, so its offsets and size are not those of the reply.
    bool isCompressed = false;
};

/// The server says that there is no such file, or none for us.
class HttpRefusal : public Error {
public:
    explicit HttpRefusal(const std::string& message) : Error(ErrorKind::io, message) {}
};

/// Takes a reply as it arrives. Its functions may throw, which ends the request for good.
class HttpReceiver {
public:
    virtual ~HttpReceiver() = default;

    /// Returns the range to ask for, or nothing for the whole file. It is called before every attempt, so
    /// that a broken one can be taken up where it ended.
    virtual std::optional<ByteRange> wanted() const = 0;

    /// These return false once nothing more is needed of the reply.
    virtual bool begin(const HttpReply& reply) = 0;
    virtual bool take(ByteView bytes) = 0;
};

/// A route holds what the requests for one file have found out, so that later ones need not.
struct HttpRoute {
    Url url;

    /// The redirects ended at this URL.
    Url target = url;

    /// This is false once the server has named a content coding that is none, such as aws-chunked.
    bool isDecoded = true;
};

/// Returns whether trying again may help after this CURLcode.
bool isTransient(int curlCode);

/// Makes requests from any number of threads, and keeps their connections open.
class HttpClient {
public:
    static constexpr int kMaxRedirects = 10;

    explicit HttpClient(const AccessOptions& options);
    ~HttpClient();

    /// Follows redirects, and tries again with growing pauses after faults that may pass. An attempt that
    /// makes headway starts the count anew. Returns the route that worked.
    HttpRoute get(HttpRoute route, HttpReceiver& receiver, const Job& job);

private:
    class Connection;
    struct Outcome;

    Outcome attempt(HttpRoute& route, HttpReceiver& receiver, const Job& job);

    std::vector<std::pair<std::string, std::string>> headersByOrigin_;
    long timeoutSeconds_;
    int retrySeconds_;
    std::string caFile_;
    std::atomic<bool> hasBeenAnswered_ = false;

    std::mutex mutex_;
    std::vector<std::unique_ptr<Connection>> idle_;
};

} // namespace stipple::inline io

#include "io/http_client.hpp"

#include "core/fail.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <thread>
#include <utility>

namespace stipple::inline io {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// A cancellation is noticed within this time.
constexpr milliseconds kPollInterval = 20ms;

constexpr milliseconds kFirstPause = 100ms;
constexpr milliseconds kLongestPause = 4s;

/// Rate limits are counted in windows of up to five minutes.
constexpr std::chrono::seconds kLongestRetryAfter = 5min;

/// A server that has never answered is more likely mistyped than down.
constexpr int kMostSecondsUnanswered = 10;

std::optional<std::uint64_t> numberAfter(std::string_view text, char mark) {
    const std::string_view digits = text.substr(text.find(mark) + 1);
    std::uint64_t number = 0;
    const bool isNumber =
        std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc();
    return isNumber ? std::optional(number) : std::nullopt;
}

bool isCompressing(const std::string& codings) {
    return std::ranges::any_of(std::array{"gzip", "deflate", "br", "zstd"},
                               [&](const char* coding) { return codings.find(coding) != std::string::npos; });
}

std::string environmentVariable(const char* name) {
    const char* const value = std::getenv(name);
    return value ? value : "";
}

/// A libcurl that came with the program may name a file of certificates that this system lacks. Returns the
/// file to use instead, or nothing.
std::string systemAuthorities(const char* builtIn) {
    const auto isThere = [](const char* path) {
        std::error_code error;
        return std::filesystem::exists(path, error);
    };
    if (!builtIn || isThere(builtIn))
        return {};
    // These are the files of Debian and Arch, of Red Hat, of SUSE, and of the rest.
    constexpr std::array kFiles{"/etc/ssl/certs/ca-certificates.crt",
                                "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem",
                                "/etc/ssl/cert.pem"};
    const auto found = std::ranges::find_if(kFiles, isThere);
    return found == kFiles.end() ? "" : *found;
}

/// The pause is random, so that requests which failed together do not return together.
milliseconds pauseAfter(int attempts) {
    const milliseconds longest = std::min(kFirstPause * (1 << std::min(attempts - 1, 10)), kLongestPause);
    std::random_device random;
    return milliseconds(std::uniform_int_distribution(longest.count() / 2, longest.count())(random));
}

void pause(milliseconds time, const Job& job) {
    for (; time > 0ms; time -= kPollInterval) {
        job.throwIfCancelled();
        std::this_thread::sleep_for(std::min(time, kPollInterval));
    }
}

} // namespace

bool isTransient(int curlCode) {
    constexpr std::array kTransient{CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_RESOLVE_PROXY,
                                    CURLE_COULDNT_CONNECT,      CURLE_SSL_CONNECT_ERROR,
                                    CURLE_OPERATION_TIMEDOUT,   CURLE_PARTIAL_FILE,
                                    CURLE_GOT_NOTHING,          CURLE_SEND_ERROR,
                                    CURLE_RECV_ERROR,           CURLE_HTTP2,
                                    CURLE_HTTP2_STREAM};
    return std::ranges::count(kTransient, curlCode) > 0;
}

struct HttpClient::Outcome {
    /// This is empty after a success.
    std::string fault;
    bool mayPass = false;
    std::chrono::seconds retryAfter{0};
    std::string redirect;
    bool isRefusal = false;
    bool isUndecodable = false;
    bool isUnreachable = false;
};

/// A connection makes one request at a time. A multi handle of its own lets it be cancelled while it waits.
class HttpClient::Connection {
public:
    Connection(long timeoutSeconds, const std::string& caFile) {
        if (!easy_ || !multi_)
            throw std::bad_alloc();
        set(CURLOPT_USERAGENT, "stipple");
        set(CURLOPT_NOSIGNAL, 1L);
        set(CURLOPT_ACCEPT_ENCODING, "");
        set(CURLOPT_CONNECTTIMEOUT, timeoutSeconds);
        set(CURLOPT_LOW_SPEED_TIME, timeoutSeconds);
        set(CURLOPT_LOW_SPEED_LIMIT, 1L);
        set(CURLOPT_BUFFERSIZE, 256L << 10);
        set(CURLOPT_ERRORBUFFER, message_.data());
        set(CURLOPT_WRITEFUNCTION, &Connection::onBytes);
        set(CURLOPT_WRITEDATA, this);
        chooseAuthorities(caFile);
    }

    Outcome get(const HttpRoute& route, std::vector<std::string> headers, HttpReceiver& receiver,
                const Job& job) {
        if (const std::optional<ByteRange> range = receiver.wanted()) {
            headers.push_back(
                fmt::format("Range: bytes={}-{}", range->offset, range->offset + range->count - 1));
            headers.emplace_back("Accept-Encoding: identity");
        }
        std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> list(nullptr, curl_slist_free_all);
        for (const std::string& header : headers)
            list.reset(curl_slist_append(list.release(), header.c_str()));
        set(CURLOPT_URL, route.target.text().c_str());
        set(CURLOPT_HTTP_CONTENT_DECODING, route.isDecoded ? 1L : 0L);
        set(CURLOPT_HTTPHEADER, list.get());
        transfer_ = {.receiver = &receiver, .job = &job, .isDecoded = route.isDecoded};

        const CURLcode code = perform(job);
        if (transfer_.failure)
            std::rethrow_exception(transfer_.failure);
        if (code != CURLE_OK && !transfer_.hasEnough)
            return {.fault = message_[0] != 0 ? message_.data() : curl_easy_strerror(code),
                    .mayPass = isTransient(code),
                    .isUndecodable = code == CURLE_BAD_CONTENT_ENCODING && !transfer_.hasBegun,
                    .isUnreachable = info<long>(CURLINFO_REQUEST_SIZE) == 0};
        if (isSuccess()) {
            if (!transfer_.hasBegun)
                receiver.begin(reply());
            return {};
        }
        if (const char* target = info<const char*>(CURLINFO_REDIRECT_URL))
            return {.redirect = target};
        const bool isBusy = status() == 408 || status() == 429 || (status() >= 500 && status() != 501);
        return {.fault = fmt::format("the server answered {}", status()),
                .mayPass = isBusy,
                .retryAfter =
                    std::chrono::seconds(std::max<curl_off_t>(info<curl_off_t>(CURLINFO_RETRY_AFTER), 0)),
                .isRefusal = !isBusy};
    }

private:
    struct Transfer {
        HttpReceiver* receiver = nullptr;
        const Job* job = nullptr;
        bool isDecoded = true;
        bool hasBegun = false;
        bool hasEnough = false;
        std::size_t unwantedBytes = 0;
        std::exception_ptr failure;
    };

    template <typename Value>
    void set(CURLoption option, Value value) {
        curl_easy_setopt(easy_.get(), option, value);
    }

    template <typename Value>
    Value info(CURLINFO what) const {
        Value value{};
        curl_easy_getinfo(easy_.get(), what, &value);
        return value;
    }

    /// libcurl leaves these variables to the programs that use it.
    void chooseAuthorities(const std::string& caFile) {
        std::string file = caFile;
        for (const char* variable : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"})
            file = file.empty() ? environmentVariable(variable) : file;
        if (file.empty())
            file = systemAuthorities(info<const char*>(CURLINFO_CAINFO));
        if (!file.empty())
            set(CURLOPT_CAINFO, file.c_str());
        if (!caFile.empty())
            set(CURLOPT_CAPATH, nullptr);
        else if (const std::string folder = environmentVariable("SSL_CERT_DIR"); !folder.empty())
            set(CURLOPT_CAPATH, folder.c_str());
    }

    long status() const { return info<long>(CURLINFO_RESPONSE_CODE); }

    std::string header(const char* name) const {
        curl_header* found = nullptr;
        return curl_easy_header(easy_.get(), name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value
                                                                                             : "";
    }

    /// No range of an empty file can be satisfied.
    bool isEmptyFile() const { return status() == 416 && numberAfter(header("Content-Range"), '/') == 0; }

    bool isSuccess() const { return status() == 200 || status() == 206 || isEmptyFile(); }

    HttpReply reply() const {
        const std::string encoding = lowerCased(header("Content-Encoding"));
        HttpReply reply{.identity = header("ETag"),
                        .isCompressed = transfer_.isDecoded && isCompressing(encoding)};
        if (reply.identity.empty())
            reply.identity = header("Last-Modified");
        if (status() != 200) {
            const std::string range = header("Content-Range");
            reply.rangeOffset = numberAfter(range, ' ').value_or(0);
            reply.size = numberAfter(range, '/');
        } else if (const auto length = info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T); length >= 0) {
            reply.size = length;
        }
        return reply;
    }

    /// Returns whether to go on.
    bool take(ByteView bytes) {
        if (!isSuccess()) {
            // A short page is read to its end, which saves the connection.
            constexpr std::size_t kLongestPage = 1 << 16;
            return (transfer_.unwantedBytes += bytes.size()) < kLongestPage;
        }
        if (!std::exchange(transfer_.hasBegun, true) && !transfer_.receiver->begin(reply()))
            return false;
        transfer_.job->countRead(bytes.size());
        return transfer_.receiver->take(bytes);
    }

    static std::size_t onBytes(char* data, std::size_t /*unit*/, std::size_t size,
                               void* connection) noexcept {
        Connection& self = *static_cast<Connection*>(connection);
        try {
            self.transfer_.hasEnough = !self.take(asBytes(std::string_view(data, size)));
        } catch (...) {
            self.transfer_.failure = std::current_exception();
        }
        return self.transfer_.hasEnough || self.transfer_.failure ? CURL_WRITEFUNC_ERROR : size;
    }

    CURLcode perform(const Job& job) {
        const auto detach = [this](CURL* easy) { curl_multi_remove_handle(multi_.get(), easy); };
        curl_multi_add_handle(multi_.get(), easy_.get());
        const std::unique_ptr<CURL, decltype(detach)> attached(easy_.get(), detach);
        for (int running = 1; curl_multi_perform(multi_.get(), &running) == CURLM_OK && running > 0;) {
            job.throwIfCancelled();
            curl_multi_poll(multi_.get(), nullptr, 0, kPollInterval.count(), nullptr);
        }
        int left = 0;
        const CURLMsg* done = curl_multi_info_read(multi_.get(), &left);
        return done ? done->data.result : CURLE_FAILED_INIT;
    }

    std::array<char, CURL_ERROR_SIZE> message_{};
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
    std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(), curl_multi_cleanup};
    Transfer transfer_;
};

HttpClient::HttpClient(const AccessOptions& options)
    : timeoutSeconds_(options.timeoutSeconds), retrySeconds_(options.retrySeconds), caFile_(options.caFile) {
    if (timeoutSeconds_ < 1)
        fail(ErrorKind::invalidArgument, "the time-out must be a second or more, not {}", timeoutSeconds_);
    if (retrySeconds_ < 0)
        fail(ErrorKind::invalidArgument, "the time to try again for cannot be negative, but is {}",
             retrySeconds_);
    for (const auto& [server, line] : options.headers) {
        const std::size_t colon = line.find(':');
        if (colon == 0 || colon == std::string::npos || line.find(' ') < colon ||
            line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos)
            fail(ErrorKind::invalidArgument, "a header must be one line of the form \"Name: value\"");
        headersByOrigin_.emplace_back(Url(server).origin(), line);
    }
}

HttpClient::~HttpClient() = default;

HttpClient::Outcome HttpClient::attempt(HttpRoute& route, HttpReceiver& receiver, const Job& job) {
    Url& url = route.target;
    std::unique_ptr<Connection> connection;
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
        connection = std::move(idle_.back());
        idle_.pop_back();
    }
    if (!connection)
        connection = std::make_unique<Connection>(timeoutSeconds_, caFile_);

    // libcurl would follow redirects too, but would take most kinds of header along to other hosts.
    for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
        std::vector<std::string> headers;
        for (const auto& [origin, line] : headersByOrigin_)
            if (origin == url.origin())
                headers.push_back(line);
        Outcome outcome = connection->get(route, std::move(headers), receiver, job);
        if (!outcome.isUnreachable)
            hasBeenAnswered_ = true;
        if (outcome.redirect.empty()) {
            const std::scoped_lock lock(mutex_);
            idle_.push_back(std::move(connection));
            return outcome;
        }
        if (!isUrl(outcome.redirect) || (url.isSecure() && !Url(outcome.redirect).isSecure()))
            return {
                fmt::format("it redirects to something other than {}", url.isSecure() ? "HTTPS" : "HTTP")};
        url = Url(outcome.redirect);
    }
    return {fmt::format("it redirects more than the limit of {} times", kMaxRedirects)};
}

HttpRoute HttpClient::get(HttpRoute route, HttpReceiver& receiver, const Job& job) {
    using Clock = std::chrono::steady_clock;
    Clock::time_point firstFault;
    for (int failures = 0;;) {
        const std::optional<ByteRange> wanted = receiver.wanted();
        const bool skipsRedirects = route.target.text() != route.url.text();
        const Outcome outcome = attempt(route, receiver, job);
        if (outcome.fault.empty())
            return route;
        if (outcome.isUndecodable && std::exchange(route.isDecoded, false))
            continue;
        // The signature of a redirect may have expired, or its server gone.
        route.target = route.url;
        if (skipsRedirects && !outcome.mayPass)
            continue;

        const std::string name = route.url.name();
        if (outcome.isRefusal)
            throw HttpRefusal(fmt::format("{}: {}", name, outcome.fault));
        if (!outcome.mayPass)
            fail(ErrorKind::io, "{}: cannot be fetched: {}", name, outcome.fault);
        if (receiver.wanted() != wanted) {
            failures = 0;
            continue;
        }
        if (++failures == 1)
            firstFault = Clock::now();
        const std::chrono::seconds patience(
            hasBeenAnswered_ ? retrySeconds_ : std::min(retrySeconds_, kMostSecondsUnanswered));
        const auto left = std::chrono::ceil<milliseconds>(firstFault + patience - Clock::now());
        if (left <= 0ms)
            fail(ErrorKind::io, "{}: cannot be fetched in {} attempt{}: {}", name, failures,
                 failures > 1 ? "s" : "", outcome.fault);
        if (outcome.retryAfter > std::max(patience, kLongestRetryAfter))
            fail(ErrorKind::io, "{}: {}, and asks for a wait of {} seconds", name, outcome.fault,
                 outcome.retryAfter.count());
        if (outcome.retryAfter > patience)
            job.warn(fmt::format("{}: {}; waiting the {} seconds that it asks for", name, outcome.fault,
                                 outcome.retryAfter.count()));
        pause(std::max<milliseconds>(outcome.retryAfter, std::min(pauseAfter(failures), left)), job);
    }
}

} // namespace stipple::inline io

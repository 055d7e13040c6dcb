#include "io/http_client.hpp"

#include "core/fail.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <thread>
#include <utility>

namespace stipple::inline io {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// How soon a cancellation is noticed.
constexpr milliseconds kPollInterval = 20ms;

constexpr milliseconds kFirstPause = 100ms;
constexpr milliseconds kLongestPause = 30s;

std::optional<std::uint64_t> numberAfter(std::string_view text, char mark) {
    const std::string_view digits = text.substr(text.find(mark) + 1);
    std::uint64_t number = 0;
    const bool isNumber =
        std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc();
    return isNumber ? std::optional(number) : std::nullopt;
}

bool mayPass(CURLcode code) {
    constexpr std::array kPassing{CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT, CURLE_PARTIAL_FILE,
                                  CURLE_GOT_NOTHING,     CURLE_SEND_ERROR,         CURLE_RECV_ERROR,
                                  CURLE_HTTP2,           CURLE_HTTP2_STREAM};
    return std::ranges::find(kPassing, code) != kPassing.end();
}

void pause(milliseconds time, const Job& job) {
    for (; time > 0ms; time -= kPollInterval) {
        job.throwIfCancelled();
        std::this_thread::sleep_for(std::min(time, kPollInterval));
    }
}

} // namespace

struct HttpClient::Outcome {
    /// Empty after a success.
    std::string fault;
    bool mayPass = false;
    milliseconds retryAfter{0};
    std::string redirect;
    bool isRefusal = false;
};

/// One request at a time. A multi handle of its own lets it be cancelled while it waits.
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
        if (!caFile.empty())
            set(CURLOPT_CAINFO, caFile.c_str());
    }

    Outcome get(const Url& url, std::vector<std::string> headers, HttpReceiver& receiver, const Job& job) {
        if (const std::optional<ByteRange> range = receiver.wanted()) {
            headers.push_back(
                fmt::format("Range: bytes={}-{}", range->offset, range->offset + range->count - 1));
            headers.emplace_back("Accept-Encoding: identity");
        }
        std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> list(nullptr, curl_slist_free_all);
        for (const std::string& header : headers)
            list.reset(curl_slist_append(list.release(), header.c_str()));
        set(CURLOPT_URL, url.text().c_str());
        set(CURLOPT_HTTPHEADER, list.get());
        transfer_ = {.receiver = &receiver, .job = &job};

        const CURLcode code = perform(job);
        if (transfer_.failure)
            std::rethrow_exception(transfer_.failure);
        if (code != CURLE_OK && !transfer_.hasEnough)
            return {message_[0] != 0 ? message_.data() : curl_easy_strerror(code), stipple::mayPass(code)};
        if (isSuccess()) {
            if (!transfer_.hasBegun)
                receiver.begin(reply());
            return {};
        }
        if (const char* target = info<const char*>(CURLINFO_REDIRECT_URL))
            return {.redirect = target};
        const bool isBusy = status() == 408 || status() == 429 || status() >= 500;
        return {.fault = fmt::format("the server answered {}", status()),
                .mayPass = isBusy,
                .retryAfter = std::chrono::seconds(
                    std::clamp<curl_off_t>(info<curl_off_t>(CURLINFO_RETRY_AFTER), 0, 3600)),
                .isRefusal = !isBusy};
    }

private:
    struct Transfer {
        HttpReceiver* receiver = nullptr;
        const Job* job = nullptr;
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
                        .isCompressed = !encoding.empty() && encoding != "identity"};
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
    : timeoutSeconds_(options.timeoutSeconds), caFile_(options.caFile) {
    if (timeoutSeconds_ < 1)
        fail(ErrorKind::invalidArgument, "the time-out must be a second or more, not {}", timeoutSeconds_);
    for (const auto& [server, line] : options.headers) {
        const std::size_t colon = line.find(':');
        if (colon == 0 || colon == std::string::npos || line.find(' ') < colon ||
            line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos)
            fail(ErrorKind::invalidArgument, "a header must be one line of the form \"Name: value\"");
        headersByOrigin_.emplace_back(Url(server).origin(), line);
    }
}

HttpClient::~HttpClient() = default;

HttpClient::Outcome HttpClient::attempt(Url url, HttpReceiver& receiver, const Job& job) {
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
        Outcome outcome = connection->get(url, std::move(headers), receiver, job);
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

void HttpClient::get(const Url& url, HttpReceiver& receiver, const Job& job) {
    for (int attempts = 1;; ++attempts) {
        const std::optional<ByteRange> wanted = receiver.wanted();
        const Outcome outcome = attempt(url, receiver, job);
        if (outcome.fault.empty())
            return;
        if (outcome.isRefusal)
            throw HttpRefusal(fmt::format("{}: {}", url.name(), outcome.fault));
        if (!outcome.mayPass)
            fail(ErrorKind::io, "{}: cannot be fetched: {}", url.name(), outcome.fault);
        if (receiver.wanted() != wanted)
            attempts = 0;
        else if (attempts == kMaxAttempts)
            fail(ErrorKind::io, "{}: cannot be fetched in {} attempts: {}", url.name(), attempts,
                 outcome.fault);
        else
            pause(std::clamp(outcome.retryAfter, kFirstPause * (1 << (attempts - 1)), kLongestPause), job);
    }
}

} // namespace stipple::inline io

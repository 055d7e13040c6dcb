#pragma once

#include "support/files.hpp"

#include <fmt/format.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

// Web servers on the loopback interface.

namespace httplib {
class Server;
struct Request;
struct Response;
} // namespace httplib

namespace stipple::test {

/// The nginx that `./run test` has unpacked, serving a folder over HTTP and HTTPS.
class Nginx {
public:
    /// `directives` go into its server block.
    explicit Nginx(const std::filesystem::path& root, const std::string& directives = {});
    Nginx(const Nginx&) = delete;
    Nginx& operator=(const Nginx&) = delete;
    ~Nginx();

    static bool isAvailable();

    std::string url(std::string_view path) const {
        return fmt::format("http://127.0.0.1:{}/{}", port_, path);
    }
    std::string secureUrl(std::string_view path) const {
        return fmt::format("https://127.0.0.1:{}/{}", securePort_, path);
    }

    /// Its certificate, which is its own authority.
    std::string caFile() const { return folder_ / "certificate.pem"; }

private:
    bool start(const std::filesystem::path& root, const std::string& directives);

    TempFolder folder_;
    int port_ = 0;
    int securePort_ = 0;
    int id_ = 0;
};

#define SKIP_WITHOUT_NGINX()                                                                                 \
    if (!::stipple::test::Nginx::isAvailable())                                                              \
    GTEST_SKIP() << "needs nginx, which `./run test` fetches on Linux"

/// Serves a folder by range, and misbehaves as it is told to.
class FaultyServer {
public:
    struct Request {
        std::string path;
        std::string query;
        std::map<std::string, std::string> headers;

        /// Counts the server's requests from 0.
        int number = 0;
    };

    struct Fault {
        std::optional<int> status;
        std::string redirect;
        int delayMs = 0;
        bool ignoresRange = false;
        bool compresses = false;
        bool neverEnds = false;

        /// After so many bytes of the body, the connection is dropped or, if it stalls, left silent.
        std::optional<std::size_t> breaksAfter;
        bool stalls = false;

        /// Added to the reply.
        std::map<std::string, std::string> headers;
    };

    explicit FaultyServer(std::filesystem::path root);
    ~FaultyServer();

    /// `choose` is called for one request at a time.
    void misbehave(std::function<Fault(const Request&)> choose);

    std::string url(std::string_view path) const;
    /// Only the first are kept, so that a soak does not grow by them.
    static constexpr int kMostRequestsKept = 4096;
    std::vector<Request> requests() const;

private:
    void serve(const httplib::Request& received, httplib::Response& response);
    void wait(int milliseconds) const;

    std::filesystem::path root_;
    mutable std::mutex mutex_;
    std::function<Fault(const Request&)> choose_;
    std::vector<Request> requests_;
    int requestCount_ = 0;
    std::atomic<bool> isClosing_ = false;
    std::unique_ptr<httplib::Server> server_;
    int port_ = 0;
    std::thread thread_;
};

} // namespace stipple::test

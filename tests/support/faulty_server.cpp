#include "support/servers.hpp"

#include <fmt/format.h>
#include <httplib.h>

#include <algorithm>
#include <csignal>

namespace stipple::test {
namespace {

std::string gzipped(const std::string& bytes) {
    std::string packed;
    httplib::detail::gzip_compressor().compress(bytes.data(), bytes.size(), true,
                                                [&](const char* data, std::size_t size) {
                                                    packed.append(data, size);
                                                    return true;
                                                });
    return packed;
}

} // namespace

FaultyServer::FaultyServer(std::filesystem::path root)
    : root_(std::move(root)), server_(std::make_unique<httplib::Server>()) {
    // A connection holds a thread for as long as it is kept open.
    server_->new_task_queue = [] { return new httplib::ThreadPool(32); };
    server_->set_keep_alive_max_count(1);
    server_->set_tcp_nodelay(true);
    // Else a second test could be given the same port.
    server_->set_socket_options([](socket_t) {});
    server_->Get(".*", [this](const httplib::Request& request, httplib::Response& response) {
        serve(request, response);
    });
    port_ = server_->bind_to_any_port("127.0.0.1");
    thread_ = std::thread([this] { server_->listen_after_bind(); });
    while (!server_->is_running())
        std::this_thread::yield();
}

FaultyServer::~FaultyServer() {
    isClosing_ = true;
    server_->stop();
    thread_.join();
}

void FaultyServer::misbehave(std::function<Fault(const Request&)> choose) {
    const std::scoped_lock lock(mutex_);
    choose_ = std::move(choose);
}

std::string FaultyServer::url(std::string_view path) const {
    return fmt::format("http://127.0.0.1:{}/{}", port_, path);
}

std::vector<FaultyServer::Request> FaultyServer::requests() const {
    const std::scoped_lock lock(mutex_);
    return requests_;
}

void FaultyServer::wait(int milliseconds) const {
    for (; milliseconds > 0 && !isClosing_; --milliseconds)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void FaultyServer::serve(const httplib::Request& received, httplib::Response& response) {
    std::unique_lock lock(mutex_);
    const Request request{received.path,
                          received.target.substr(std::min(received.target.find('?'), received.target.size())),
                          {received.headers.begin(), received.headers.end()},
                          requestCount_++};
    if (request.number < kMostRequestsKept)
        requests_.push_back(request);
    const Fault fault = choose_ ? choose_(request) : Fault{};
    lock.unlock();
    wait(fault.delayMs);
    for (const auto& [name, value] : fault.headers)
        response.set_header(name, value);

    // Ranges are cut here, and must not be cut again by the library.
    httplib::Ranges ranges = std::exchange(const_cast<httplib::Ranges&>(received.ranges), {});
    const std::filesystem::path path = root_ / received.path.substr(1);
    if (!fault.redirect.empty()) {
        response.set_redirect(fault.redirect);
        return;
    }
    if (fault.status || !std::filesystem::is_regular_file(path)) {
        response.status = fault.status.value_or(404);
        return;
    }
    if (fault.neverEnds) {
        response.status = 200;
        response.set_chunked_content_provider("application/octet-stream",
                                              [](std::size_t, httplib::DataSink& sink) {
                                                  const std::string brackets(1 << 20, '[');
                                                  return sink.write(brackets.data(), brackets.size());
                                              });
        return;
    }

    std::string body = readFile(path);
    response.set_header("ETag", fmt::format("\"{:x}\"", std::hash<std::string>{}(body)));
    if (fault.compresses) {
        body = gzipped(body);
        response.set_header("Content-Encoding", "gzip");
    }
    response.status = 200;
    if (!ranges.empty() && !fault.ignoresRange) {
        const std::size_t size = body.size();
        const std::size_t first = ranges[0].first;
        body = body.substr(std::min(first, size), ranges[0].second - first + 1);
        response.status = body.empty() ? 416 : 206;
        response.set_header("Content-Range", body.empty() ? fmt::format("bytes */{}", size)
                                                          : fmt::format("bytes {}-{}/{}", first,
                                                                        first + body.size() - 1, size));
    }
    if (body.empty())
        return;
    response.set_content_provider(body.size(), "application/octet-stream",
                                  [this, body, fault](std::size_t, std::size_t, httplib::DataSink& sink) {
                                      const std::size_t sent =
                                          std::min(fault.breaksAfter.value_or(SIZE_MAX), body.size());
                                      sink.write(body.data(), sent);
                                      wait(sent < body.size() && fault.stalls ? 60'000 : 0);
                                      return sent == body.size();
                                  });
}

} // namespace stipple::test

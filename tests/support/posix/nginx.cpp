#include "support/servers.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace stipple::test {
namespace {

int freePort() {
    const int probe = socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const bool isBound = bind(probe, reinterpret_cast<sockaddr*>(&address), size) == 0 &&
                         getsockname(probe, reinterpret_cast<sockaddr*>(&address), &size) == 0;
    close(probe);
    if (!isBound)
        throw std::runtime_error("no port is free");
    return ntohs(address.sin_port);
}

pid_t spawn(std::vector<std::string> arguments) {
    std::vector<char*> pointers;
    pointers.reserve(arguments.size() + 1);
    for (std::string& argument : arguments)
        pointers.push_back(argument.data());
    pointers.push_back(nullptr);
    pid_t id = 0;
    if (posix_spawnp(&id, pointers[0], nullptr, nullptr, pointers.data(), environ) != 0)
        throw std::runtime_error("cannot start " + arguments[0]);
    return id;
}

} // namespace

bool Nginx::isAvailable() {
    return std::filesystem::exists(STIPPLE_NGINX);
}

Nginx::Nginx(const std::filesystem::path& root, const std::string& directives) {
    waitpid(
        spawn({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-days", "1", "-subj", "/CN=test",
               "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", folder_ / "key.pem", "-out", caFile()}),
        nullptr, 0);
    // Another test may take a port between our finding it and nginx's opening it.
    for (int attempt = 0; attempt < 3; ++attempt)
        if (start(root, directives))
            return;
    throw std::runtime_error("nginx did not start: " + readFile(folder_ / "error.log"));
}

bool Nginx::start(const std::filesystem::path& root, const std::string& directives) {
    port_ = freePort();
    securePort_ = freePort();
    folder_.write("nginx.conf", fmt::format(R"(
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; types {{ application/json json; }}
            client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
            server {{
                listen 127.0.0.1:{}; listen 127.0.0.1:{} ssl http2; ssl_protocols TLSv1.3;
                ssl_certificate certificate.pem; ssl_certificate_key key.pem;
                root "{}"; {}
            }}
        }})",
                                            port_, securePort_, root.string(), directives));
    id_ = spawn({STIPPLE_NGINX, "-p", folder_.path().string(), "-c", "nginx.conf", "-e", "error.log"});
    // It writes this file once it is listening.
    while (!std::filesystem::exists(folder_ / "nginx.pid")) {
        if (waitpid(id_, nullptr, WNOHANG) != 0)
            return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return true;
}

Nginx::~Nginx() {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
}

} // namespace stipple::test

#include "io/http_resource.hpp"
#include "io/opener.hpp"
#include "io/read_ahead.hpp"
#include "support/caps.hpp"
#include "support/errors.hpp"
#include "support/servers.hpp"

#include <algorithm>
#include <random>

namespace stipple::test {
namespace {

using namespace std::string_view_literals;
using Fault = FaultyServer::Fault;
using Request = FaultyServer::Request;

std::string noise(std::size_t size, unsigned seed = 1) {
    std::string bytes(size, 0);
    std::ranges::generate(
        bytes, [random = std::mt19937(seed)]() mutable { return static_cast<char>(random() % 16); });
    return bytes;
}

/// Nearly all for the stacks of its threads, which may start after the cap is set.
constexpr std::uint64_t kServerMebibytes = 768;

class Http : public testing::Test {
protected:
    Http() { folder.write("file.bin", content); }

    /// Calls `use` within a job, and returns the bytes that were counted to it.
    std::uint64_t with(const std::string& url, const std::function<void(const ByteSource&)>& use) const {
        std::uint64_t fetched = 0;
        Job::run(control, [&](const Job& job) {
            const auto opener = Opener::of(job);
            use(*opener->sourceOver(opener->openSource(url, std::array{"index.json"sv}, job), job));
            fetched = job.bytesRead();
        });
        return fetched;
    }

    std::uint64_t expectContent(const std::string& url) const {
        return with(url, [&](const ByteSource& source) {
            ASSERT_EQ(source.size(), content.size());
            EXPECT_TRUE(asText(source.read(200'000, 100'000)) == content.substr(200'000));
            EXPECT_TRUE(asText(source.read(0, 200'000)) == content.substr(0, 200'000));
        });
    }

    testing::AssertionResult fails(const std::string& url, std::string_view text,
                                   ErrorKind kind = ErrorKind::io) const {
        return throwsError(kind, text,
                           [&] { with(url, [](const ByteSource& source) { source.readAll(UINT64_MAX); }); });
    }

    const std::string content = noise(300'000);
    TempFolder folder;
    FaultyServer server{folder.path()};
    const std::string file = server.url("file.bin");
    JobControl control;
};

TEST_F(Http, ReadsOnlyTheRangesThatAreAskedFor) {
    SKIP_WITHOUT_NGINX();
    const Nginx nginx(folder.path());
    EXPECT_EQ(expectContent(nginx.url("file.bin")), content.size());
    EXPECT_EQ(with(nginx.url("file.bin"), [](const ByteSource& source) { source.read(250'000, 10); }),
              65536 + 10);
    folder.write("empty.bin", "");
    for (const std::string& url : {nginx.url("empty.bin"), server.url("empty.bin")})
        with(url, [](const ByteSource& source) { EXPECT_EQ(source.size(), 0); });
}

TEST_F(Http, TrustsOnlyAKnownCertificate) {
    SKIP_WITHOUT_NGINX();
    const Nginx nginx(folder.path(), "location /down.bin { return 302 " + file + "; }");
    EXPECT_TRUE(fails(nginx.secureUrl("file.bin"), "certificate"));
    control.access.caFile = nginx.caFile();
    expectContent(nginx.secureUrl("file.bin"));
    EXPECT_TRUE(fails(nginx.secureUrl("down.bin"), "other than HTTPS"));
}

TEST_F(Http, AFolderStandsForItsIndexWhoseNamesAreNotUrls) {
    SKIP_WITHOUT_NGINX();
    folder.write("a b/index.json", "{}");
    folder.write("a b/50% #1?.bin", "odd");
    for (const char* directives :
         {"", "autoindex on; gzip on; gzip_min_length 1; gzip_types application/json;"}) {
        const Nginx nginx(folder.path(), directives);
        for (const char* path : {"a b", "a%20b/", "a b/index.json?x=1"})
            with(nginx.url(path), [&](const ByteSource& index) {
                EXPECT_EQ(asText(index.head(9)), "{}");
                EXPECT_EQ(asText(index.sibling("50% #1?.bin")->head(9)), "odd");
                EXPECT_EQ(index.sibling("../file.bin")->size(), content.size());
            });
        EXPECT_TRUE(fails(nginx.url("absent"), "neither splats nor a folder with index.json"));
    }
}

TEST_F(Http, GivesTheSameBytesWhateverTheServerDoes) {
    const std::vector<std::function<Fault(const Request&)>> habits{
        [](const Request&) { return Fault{.ignoresRange = true}; },
        [](const Request& request) {
            return Fault{.ignoresRange = request.headers.at("Range") != "bytes=0-65535"};
        },
        [](const Request&) { return Fault{.compresses = true}; },
        [](const Request&) { return Fault{.ignoresRange = true, .compresses = true}; },
        [](const Request& request) { return request.query.empty() ? Fault{.redirect = "?moved"} : Fault{}; },
        [](const Request& request) { return request.number % 2 == 0 ? Fault{.status = 429} : Fault{}; },
        [](const Request& request) { return request.number % 3 > 0 ? Fault{.status = 503} : Fault{}; },
        [](const Request& request) {
            return request.headers.at("Range") == "bytes=0-65535" ? Fault{} : Fault{.breaksAfter = 9000};
        },
        [first = true](const Request&) mutable {
            return std::exchange(first, false) ? Fault{.breaksAfter = 0, .stalls = true} : Fault{};
        }};
    control.access.timeoutSeconds = 1;
    for (std::size_t habit = 0; habit < habits.size(); ++habit) {
        SCOPED_TRACE(habit);
        server.misbehave(habits[habit]);
        expectContent(file);
    }
}

TEST_F(Http, AFailureNamesTheUrlAndTheCauseButNoSecret) {
    if (!underCaps(kServerMebibytes))
        return;
    EXPECT_TRUE(
        fails(server.url("absent.bin?key=secret"), server.url("absent.bin: the server answered 404")));
    EXPECT_EQ(server.requests().size(), 1);
    server.misbehave([](const Request&) { return Fault{.status = 503}; });
    EXPECT_TRUE(fails(file, file + ": cannot be fetched in 6 attempts: the server answered 503"));
    server.misbehave([&](const Request&) { return Fault{.redirect = file}; });
    EXPECT_TRUE(fails(file, "redirects more than"));
    server.misbehave([&](const Request&) { return Fault{.redirect = "file://" + folder / "file.bin"}; });
    EXPECT_TRUE(fails(file, "other than HTTP"));
    EXPECT_TRUE(fails("http://", "not a usable URL"));
}

TEST_F(Http, AFileThatChangesIsNotMixedWithItsSuccessor) {
    with(file, [&](const ByteSource& source) {
        folder.write("file.bin", noise(content.size(), 2));
        EXPECT_TRUE(throwsError(ErrorKind::io, "has changed", [&] { source.read(100'000, 10); }));
    });
}

TEST_F(Http, AReplyWithoutEndIsRefused) {
    if (!underCaps(kServerMebibytes))
        return;
    folder.write("index.json", "");
    server.misbehave([](const Request&) { return Fault{.neverEnds = true}; });
    EXPECT_TRUE(fails(server.url("index.json"), "longer than the limit of 268435456", ErrorKind::limit));
    EXPECT_TRUE(fails(file, "longer than the limit of 1073741824", ErrorKind::limit));
}

TEST_F(Http, AStalledRequestCanBeCancelled) {
    server.misbehave([](const Request&) { return Fault{.breaksAfter = 1, .stalls = true}; });
    control.isCancelled = [&] { return !server.requests().empty(); };
    EXPECT_TRUE(fails(file, "cancelled", ErrorKind::cancelled));
    EXPECT_EQ(server.requests().size(), 1);
}

TEST_F(Http, CredentialsStayWithTheirServer) {
    const FaultyServer other(folder.path());
    control.access.headers = {{file, "X-Key: secret"}};
    server.misbehave([&](const Request& request) {
        return request.path == "/moved.bin" ? Fault{.redirect = other.url("file.bin")} : Fault{};
    });
    const auto openSiblings = [&](const ByteSource& source) {
        source.sibling("moved.bin");
        source.sibling(other.url("file.bin"));
    };
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "not an allowed host",
                            [&] { with(file + "?sig=a%2Fb", openSiblings); }));
    control.access.allowedHosts = {"127.0.0.1"};
    with(file + "?sig=a%2Fb", openSiblings);

    for (const Request& request : server.requests()) {
        EXPECT_EQ(request.headers.at("X-Key"), "secret");
        EXPECT_EQ(request.query, "?sig=a%2Fb");
    }
    EXPECT_EQ(other.requests().size(), 3);
    for (const Request& request : other.requests())
        EXPECT_TRUE(!request.headers.contains("X-Key") && request.query.empty());

    control.access.headers = {{file, "X-Key: a\r\nX-Other: b"}};
    EXPECT_TRUE(fails(file, "one line", ErrorKind::invalidArgument));
}

TEST_F(Http, ARemoteFileCannotNameALocalOne) {
    for (const std::string& path :
         {folder / "file.bin", "file://" + folder / "file.bin", std::string("C:/file.bin")})
        for (const Opener::Trust trust : {Opener::Trust::index, Opener::Trust::sceneFile})
            EXPECT_TRUE(throwsError(ErrorKind::unsupported, "only relative paths",
                                    [&] { Opener::of({})->locate(file, path, trust); }));
    EXPECT_EQ(Opener::of({})->locate("here.json", file, Opener::Trust::sceneFile), file);
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "not an allowed host",
                            [&] { Opener::of({})->locate("here.json", file, Opener::Trust::index); }));
}

TEST_F(Http, SmallReadsShareARequest) {
    const ResourcePtr remote = withReadAhead(Opener::of({})->open(file, {}));
    std::string read(content.size(), 0);
    for (std::size_t at = 0; at < read.size(); at += 1000)
        remote->read(at, asWritableBytes(read).subspan(at, 1000), {});
    EXPECT_TRUE(read == content);
    EXPECT_EQ(server.requests().size(), 2);
}

TEST_F(Http, TheCacheServesALaterRunUntilTheFileChangesOrABlockIsDamaged) {
    const TempFolder cache;
    control.access.cacheFolder = cache.path();
    EXPECT_EQ(expectContent(file + "?sig=1"), content.size());
    EXPECT_EQ(expectContent(file + "?sig=2"), 65536);
    cache.write(filesIn(cache.path()).begin()->first, std::string(65540, 'x'));
    EXPECT_EQ(expectContent(file), 2 * 65536);

    const std::string changed = content.substr(0, 100'000) + noise(200'000, 2);
    folder.write("file.bin", changed);
    with(file, [&](const ByteSource& source) { EXPECT_TRUE(asText(source.head(300'000)) == changed); });
}

TEST(DiskCache, KeepsTheBlocksLastUsedAndOtherPeoplesFiles) {
    const TempFolder folder;
    folder.write("notes.txt", std::string(9000, 'x'));
    const Bytes block(996, 7);
    DiskCache cache(folder.path(), 3000);
    for (const std::uint64_t number : {0, 1, 2})
        cache.keep("a", number, block);
    EXPECT_EQ(cache.find("a", 0), block);
    cache.keep("a", 3, block);
    EXPECT_FALSE(cache.find("a", 1));
    EXPECT_TRUE(cache.find("a", 0) && cache.find("a", 2) && cache.find("a", 3) && !cache.find("b", 0));

    const DiskCache smaller(folder.path(), 1000);
    EXPECT_EQ(filesIn(folder.path()).size(), 2);
    EXPECT_TRUE(filesIn(folder.path()).contains("notes.txt"));
}

} // namespace
} // namespace stipple::test

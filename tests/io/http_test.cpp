#include "io/http_resource.hpp"
#include "io/read_ahead.hpp"
#include "io/referrer.hpp"
#include "support/caps.hpp"
#include "support/errors.hpp"
#include "support/servers.hpp"
#include "support/system.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <random>
#include <set>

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

TEST_F(Http, TheEnvironmentNamesAuthoritiesUnlessAnOptionDoes) {
    SKIP_WITHOUT_NGINX();
    const Nginx nginx(folder.path());
    const Nginx other(folder.path());
    test::setVariable("CURL_CA_BUNDLE", nullptr);
    for (const char* variable : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
        test::setVariable(variable, nginx.caFile().c_str());
        control.access.caFile = "";
        expectContent(nginx.secureUrl("file.bin"));
        control.access.caFile = other.caFile();
        EXPECT_TRUE(fails(nginx.secureUrl("file.bin"), "certificate"));
        test::setVariable(variable, nullptr);
    }
}

TEST_F(Http, FaultsOfTlsAndOfNamesAreTriedAgain) {
    EXPECT_TRUE(isTransient(CURLE_COULDNT_RESOLVE_HOST) && isTransient(CURLE_COULDNT_RESOLVE_PROXY));
    EXPECT_TRUE(isTransient(CURLE_SSL_CONNECT_ERROR));
    EXPECT_FALSE(isTransient(CURLE_PEER_FAILED_VERIFICATION));
}

TEST_F(Http, TimeEndsTheRetriesAndTheServerMayAskForMore) {
    control.access.retrySeconds = 1;
    server.misbehave([](const Request&) { return Fault{.status = 503}; });
    EXPECT_TRUE(fails(file, "attempts: the server answered 503"));

    // Without the wait that it asks for, the second attempt would come at once and a third would follow.
    const std::size_t before = server.requests().size();
    server.misbehave([](const Request&) { return Fault{.status = 429, .headers = {{"Retry-After", "1"}}}; });
    EXPECT_TRUE(fails(file, "in 2 attempts"));
    EXPECT_EQ(server.requests().size(), before + 2);
    server.misbehave(
        [](const Request&) { return Fault{.status = 429, .headers = {{"Retry-After", "3600"}}}; });
    EXPECT_TRUE(fails(file, "asks for a wait of 3600 seconds"));
}

TEST_F(Http, ARedirectIsFollowedOnceUntilItsSignatureExpires) {
    std::atomic<int> valid = 1;
    server.misbehave([&](const Request& request) {
        const std::string signature = "?sig=" + std::to_string(valid);
        if (request.path == "/link.bin")
            return Fault{.redirect = "/file.bin" + signature};
        return request.query == signature ? Fault{} : Fault{.status = 403};
    });
    const auto redirects = [&] { return std::ranges::count(server.requests(), "/link.bin", &Request::path); };
    with(server.url("link.bin"), [&](const ByteSource& source) {
        for (const int generation : {1, 2}) {
            valid = generation;
            for (const std::size_t offset : {100'000, 200'000})
                EXPECT_EQ(asText(source.read(offset, 10)), content.substr(offset, 10));
            EXPECT_EQ(redirects(), generation);
        }
    });
}

TEST_F(Http, NamesStartFromWhereARedirectLedUnlessThatServesOneFile) {
    for (const char* name : {"v1/index.json", "v1/a", "v1/b", "v2/index.json", "v2/a", "blobs/5f3a"})
        folder.write(name, name);
    std::string target = "/v2/index.json";
    server.misbehave([&](const Request& request) {
        return request.path == "/v1/index.json" ? Fault{.redirect = target} : Fault{};
    });
    with(server.url("v1/index.json"), [&](const ByteSource& index) {
        EXPECT_EQ(asText(index.sibling("a")->head(9)), "v2/a");
        EXPECT_TRUE(throwsError(ErrorKind::io, "v2/b: the server answered 404", [&] { index.sibling("b"); }));
    });
    target = "/blobs/5f3a?sig=1";
    with(server.url("v1/index.json"),
         [&](const ByteSource& index) { EXPECT_EQ(asText(index.sibling("a")->head(9)), "v1/a"); });
}

TEST_F(Http, ANamesOwnQueryGoesOutAsItIsWritten) {
    with(file + "?token=1", [&](const ByteSource& source) {
        for (const std::string query : {"?v=3", "?3", "?sig=ab%2Bc%2Fd%3D&until=12:00"}) {
            source.sibling("file.bin" + query);
            EXPECT_EQ(server.requests().back().query, query);
        }
    });
}

TEST_F(Http, AnAssetTakesNoCredentialsOutOfItsFolder) {
    folder.write("scene/index.json", "{}");
    const auto naming = [&](const std::string& name) {
        return [=, this] {
            with(server.url("scene/index.json?token=1"),
                 [&](const ByteSource& index) { index.sibling(name); });
        };
    };
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "outside the source's folder", naming("../file.bin")));
    naming(file)();
    EXPECT_EQ(server.requests().back().query, "");

    control.access.headers = {{file, "X-Key: secret"}};
    for (const std::string& name : {file, server.url("scene/%2e%2e/file.bin"),
                                    server.url("scene/..%2Ffile.bin"), server.url("scene2/a")})
        EXPECT_TRUE(throwsError(ErrorKind::unsupported, "--allow-folder", naming(name))) << name;
    EXPECT_EQ(std::ranges::count(server.requests(), "/file.bin", &Request::path), 1);
    control.access.allowedFolders = {server.url("")};
    naming("../file.bin")();
    EXPECT_EQ(server.requests().back().headers.at("X-Key"), "secret");
}

TEST_F(Http, SiblingsAreAskedForTogether) {
    const std::vector<std::string> names{"a", "b", "c"};
    for (const std::string& name : names)
        folder.write(name, name);
    with(file, [&](const ByteSource& source) {
        // None is answered until all have been asked for.
        server.misbehave([&, asked = std::set<std::string>()](const Request& request) mutable {
            asked.insert(request.path);
            return asked.size() < names.size() ? Fault{.status = 503} : Fault{};
        });
        const std::vector<ByteSourcePtr> opened = source.siblings(names);
        for (std::size_t i = 0; i < names.size(); ++i)
            EXPECT_EQ(asText(opened.at(i)->head(9)), names[i]);
    });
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
        [](const Request&) { return Fault{.headers = {{"Content-Encoding", "aws-chunked"}}}; },
        [](const Request&) {
            return Fault{.ignoresRange = true, .headers = {{"Content-Encoding", "UTF-8"}}};
        },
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
    control.access.retrySeconds = 0;
    EXPECT_TRUE(fails(file, file + ": cannot be fetched in 1 attempt: the server answered 503"));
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
    using enum Referrer::Trust;
    const Referrer remote(Opener::of({}), {file, file});
    for (const std::string& path :
         {folder / "file.bin", "file://" + folder / "file.bin", std::string("C:/file.bin")})
        for (const Referrer::Trust trust : {asset, sceneFile})
            EXPECT_TRUE(throwsError(ErrorKind::unsupported, "only relative paths",
                                    [&] { remote.locate(path, {}, trust); }));
    const Referrer local(Opener::of({}), {"here.json", "here.json"});
    EXPECT_EQ(local.locate(file, {}, sceneFile), file);
    EXPECT_TRUE(throwsError(ErrorKind::unsupported, "not an allowed host", [&] { local.locate(file, {}); }));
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
    control.access.cacheFolder = cache.path().string();
    EXPECT_EQ(expectContent(file + "?sig=1"), content.size());
    EXPECT_EQ(expectContent(file + "?sig=2"), 65536);
    cache.write(filesIn(cache.path()).begin()->first, std::string(65540, 'x'));
    EXPECT_EQ(expectContent(file), 2 * 65536);

    const std::string changed = content.substr(0, 100'000) + noise(200'000, 2);
    folder.write("file.bin", changed);
    with(file, [&](const ByteSource& source) { EXPECT_TRUE(asText(source.head(300'000)) == changed); });
}

TEST_F(Http, TheCacheTellsFilesApartByTheirQueriesAndStoresNoSecret) {
    const TempFolder cache;
    control.access.cacheFolder = cache.path().string();
    EXPECT_EQ(expectContent(file + "?id=1&X-Amz-Signature=SECRET"), content.size());
    EXPECT_EQ(expectContent(file + "?id=1&X-Amz-Signature=other"), 65536);
    EXPECT_EQ(expectContent(file + "?id=2&token=SECRET"), content.size());
    for (const auto& [name, bytes] : filesIn(cache.path()))
        EXPECT_EQ((name + bytes).find("SECRET"), std::string::npos);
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

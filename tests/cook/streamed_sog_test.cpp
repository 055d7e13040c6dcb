#include "cook/streamed_sog.hpp"
#include "core/covariance.hpp"
#include "formats/output/guard.hpp"
#include "formats/sog/streamed_sog_index.hpp"
#include "formats/splat_streams.hpp"
#include "io/opener.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/random_splats.hpp"

#include <gmock/gmock.h>

namespace stipple {
namespace {

using testing::ElementsAre;

struct StreamedSogWriter : testing::Test {
    StreamedSogIndex write(const Splats& splats, const StreamedSogOptions& options, std::uint64_t memory = 0,
                           int threads = 0) const {
        Job::run({.threads = threads}, [&](const Job& job) {
            OutputSet outputs = guardedOutput({path, Content::splats}, job);
            writeStreamedSog(*readerOver(splats), outputs, path, options, {memory, path}, job);
            outputs.commit();
        });
        return parseStreamedSogIndex(Json::parse(*openFile(path)));
    }

    test::TempFolder folder;
    std::string path = folder / "scene/lod-meta.json";
};

bool holds(const Bounds& outer, const Bounds& inner, double slack) {
    return glm::all(glm::lessThanEqual(toGlm(outer.min) - slack, toGlm(inner.min))) &&
           glm::all(glm::lessThanEqual(toGlm(inner.max), toGlm(outer.max) + slack));
}

TEST_F(StreamedSogWriter, LeavesTileTheirFilesAndBoundTheirSplatsAtEveryLevel) {
    const Splats splats = test::randomSplats({.count = 133'001, .maxLogScale = -4});
    const StreamedSogIndex index = write(splats, {.levels = 3, .effort = 0}, 1);
    EXPECT_THAT(index.counts, ElementsAre(133'001, 66'501, 33'251));

    std::vector<Splats> files;
    for (const std::string& name : index.files)
        files.push_back(readSplats(std::filesystem::path(path).replace_filename(name).string()));
    std::vector<std::size_t> used(files.size());
    int leaves = 0;
    for (const StreamedSogIndex::Node& node : index.nodes) {
        for (const std::uint32_t child : node.children)
            EXPECT_TRUE(holds(node.bounds, index.nodes[child].bounds, 0));
        ASSERT_EQ(node.levels.size(), node.children.empty() ? 3U : 0U);
        leaves += node.children.empty();
        for (const auto& [level, file, run] : node.levels) {
            ASSERT_EQ(run.offset, std::exchange(used[file], run.offset + run.count));
            Bounds reach;
            for (const Splat& splat : std::span(files[file].items).subspan(run.offset, run.count))
                for (const double sign : {-1, 1})
                    reach.include(toArray(glm::dvec3(toGlm(splat.position)) + sign * scaledAxes(splat)[0]));
            EXPECT_TRUE(holds(node.bounds, reach, 2e-3));
            EXPECT_TRUE(holds(reach, node.bounds, 0.2));
        }
    }
    EXPECT_GE(leaves, 5);
    for (std::size_t file = 0; file < files.size(); ++file)
        EXPECT_EQ(used[file], files[file].size());

    const auto spilled = test::filesIn(folder.path());
    write(splats, {.levels = 3, .effort = 0}, 0, 1);
    EXPECT_TRUE(test::filesIn(folder.path()) == spilled) << "the bytes depend on memory or threads";
}

TEST_F(StreamedSogWriter, ChoosesItsLevelsAndKeepsModelAndSh) {
    EXPECT_THAT(write(test::randomSplats({.count = 17'000}), {.effort = 0}).counts,
                ElementsAre(17'000, 8500, 4250));
    Splats few = test::randomSplats({.count = 3, .shDegree = 1});
    few.model = SplatModel::antialiased;
    write(few, {.levels = 4, .sogVersion = 3});
    const SourceInfo info = inspect(path, {.verify = true});
    EXPECT_THAT(info.levels, ElementsAre(3, 2, 1, 1));
    EXPECT_EQ(info.shDegree, 1);
    EXPECT_EQ(info.model, SplatModel::antialiased);
    EXPECT_TRUE(
        test::throwsError(ErrorKind::invalidArgument, "1 to 16", [&] { write(few, {.levels = 17}); }));
}

TEST_F(StreamedSogWriter, RemovesWhatIsLeftOfAnEarlierOneAndNothingElse) {
    write(test::randomSplats({.count = 100}), {.levels = 1});
    folder.write("scene/7_0/notes.txt", "mine");
    const auto alone = test::filesIn(folder.path());
    write(test::randomSplats({.count = 100, .shDegree = 1}), {.levels = 3});
    write(test::randomSplats({.count = 100}), {.levels = 1});
    EXPECT_TRUE(test::filesIn(folder.path()) == alone);
    EXPECT_FALSE(std::filesystem::exists(folder / "scene/2_0"));
}

} // namespace
} // namespace stipple

#include "io/opener.hpp"
#include "load/dot_stipple_tree.hpp"
#include "support/files.hpp"
#include "support/random_splats.hpp"

#include <stipple/convert.hpp>

#include <gtest/gtest.h>

#include <map>

namespace stipple::test {
namespace {

TEST(DotStippleTree, TheRootIsFetchedWithLittleElse) {
    const TempFolder folder;
    writeSplats(randomSplats({.count = 200'000}), folder / "a.stipple", {.effort = 0});
    const DotStippleTree tree(Opener({}).open(folder / "a.stipple", Job()), {}, Job());
    NodePage& page = *tree.root();
    std::map<std::uint64_t, std::uint64_t> splatsByBatch;
    for (std::uint32_t node = 0; node < page.nodes.size(); ++node)
        splatsByBatch[tree.batchOf(contentOf(page, node), 0)] += page.nodes[node].splats;
    EXPECT_LT(splatsByBatch.at(tree.batchOf(contentOf(page, 0), 0)), 2000);
    // The finer levels still come in few requests.
    EXPECT_LT(splatsByBatch.size(), 20);
}

} // namespace
} // namespace stipple::test

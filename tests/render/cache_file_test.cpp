#include "gpu/cache_file.hpp"
#include "support/files.hpp"

#include <gtest/gtest.h>

namespace stipple::test {
namespace {

TEST(PipelineCacheFile, GivesBackWhatWasWrittenOrNothing) {
    const TempFolder folder;
    const std::string file = folder / "a.pipelines";
    EXPECT_TRUE(gpu::readCacheFile(file).empty());

    const Bytes data{1, 2, 3, 4, 5, 6, 7};
    gpu::writeCacheFile(file, Bytes(100, 9));
    gpu::writeCacheFile(file, data);
    EXPECT_EQ(gpu::readCacheFile(file), data);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / "."), {}), 1);

    for (std::uintmax_t size = std::filesystem::file_size(file); size-- > 0;) {
        std::filesystem::resize_file(file, size);
        EXPECT_TRUE(gpu::readCacheFile(file).empty()) << size;
    }
    EXPECT_NO_THROW(gpu::writeCacheFile(folder / "missing/a.pipelines", data));
}

} // namespace
} // namespace stipple::test

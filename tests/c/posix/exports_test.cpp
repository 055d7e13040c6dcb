#include "support/program.hpp"

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

// Programs are linked against these, so none may ever go.
TEST(CExports, AreTheFunctionsOfTheHeaderAndNothingElse) {
    const Outcome names =
        Program({"LC_ALL=C", "nm", "--dynamic", "--defined-only", "--just-symbols", STIPPLE_C_LIBRARY}, {},
                "/usr/bin/env")
            .wait();
    EXPECT_EQ(names.out, R"(stipple_asset_find_up
stipple_asset_get_info
stipple_asset_load
stipple_asset_release
stipple_camera_from_matrices
stipple_convert
stipple_device_adopt
stipple_device_open
stipple_device_release
stipple_entity_add
stipple_entity_remove
stipple_entity_set_options
stipple_last_error
stipple_scene_create
stipple_scene_first_camera
stipple_scene_release
stipple_version
stipple_view_composite
stipple_view_create
stipple_view_create_embedded
stipple_view_cut
stipple_view_draw
stipple_view_get_stats
stipple_view_pick
stipple_view_read_depth
stipple_view_read_image
stipple_view_record
stipple_view_release
stipple_view_save_image
stipple_view_set_options
stipple_view_settle
stipple_view_write_depth
stipple_vulkan_create_device
)") << names.err;
}

} // namespace
} // namespace stipple::test

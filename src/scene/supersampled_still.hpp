#pragma once

#include <stipple/view.hpp>

namespace stipple::inline scene {

/// One eye's picture, put together on the host from the tiles of one that is several times as large.
class SupersampledStill {
public:
    /// A rectangle of the picture, and what draws its samples.
    struct Tile {
        int x;
        int y;
        Camera camera;
        std::vector<float> occluders;
    };

    /// The eye's occluders must outlive the calls of tile().
    SupersampledStill(const Eye& eye, const ViewOptions& options);

    int tileCount() const { return columns_ * rows_; }
    Tile tile(int number) const;

    /// The pictures are those of the tile. `layer` is needed for `depth` too, and both may be empty.
    void add(const Tile& tile, const Image& image, std::span<const float> layer,
             std::span<const float> depth);

    const Image& image() const { return image_; }

    /// These throw unless the options asked to keep them.
    const std::vector<float>& layer() const;
    const std::vector<float>& depth() const;

private:
    Eye eye_;
    int factor_;

    /// The side of a tile, in pixels of the picture.
    int side_;
    int columns_;
    int rows_;

    Image image_;
    std::vector<float> layer_;
    std::vector<float> depth_;
};

} // namespace stipple::inline scene

#pragma once

#include <stipple/view.hpp>

namespace stipple::inline scene {

/// A composed still is one eye's picture, which is put together on the host from several frames.
class ComposedStill {
public:
    /// A part holds what is needed to draw one of the frames.
    struct Part {
        Camera camera;
        std::vector<float> occluders;
    };

    /// Drawing a part gives these pictures. `layer` is needed for `depth` too, and both may be empty.
    struct Pictures {
        Image image;
        std::vector<float> layer;
        std::vector<float> depth;
    };

    /// Returns whether this eye's still takes more than one frame.
    static bool isNeeded(const Eye& eye, const ViewOptions& options);

    /// Returns a panorama or a supersampled picture. The eye's occluders must outlive the calls of part().
    static std::unique_ptr<ComposedStill> of(const Eye& eye, const ViewOptions& options);

    virtual ~ComposedStill() = default;

    virtual int partCount() const = 0;
    virtual Part part(int number) const = 0;

    /// The parts come in order, and the picture is complete after the last.
    virtual void add(int number, const Pictures& drawn) = 0;

    const Image& image() const { return whole_.image; }

    /// layer() and depth() throw unless the options asked to keep those pictures.
    const std::vector<float>& layer() const;
    const std::vector<float>& depth() const;

protected:
    ComposedStill(const Camera& camera, const ViewOptions& options);

    /// `color` is premultiplied, and each of its channels runs from 0 to 255.
    void setColor(std::size_t pixel, const std::array<float, 4>& color);

    Pictures whole_;
};

} // namespace stipple::inline scene

// Gizmos are drawn over the picture at places in the scene: the crop's box and sphere with their handles, and
// a measurement.

#include "viewer/ui/desk.hpp"
#include "viewer/ui/widgets.hpp"

#include <fmt/ranges.h>
#include <glm/gtc/constants.hpp>
#include <glm/gtc/quaternion.hpp>

namespace stipple::viewer {
namespace {

constexpr ImU32 kKeepColor = IM_COL32(255, 200, 40, 255);
constexpr ImU32 kCutColor = IM_COL32(255, 90, 70, 255);
constexpr ImU32 kMeasureColor = IM_COL32(80, 220, 255, 255);
constexpr ImU32 kShadowColor = IM_COL32(0, 0, 0, 170);

/// Takes points of the scene to the window, as the first picture does.
class Projector {
public:
    explicit Projector(const Desk& desk)
        : pose_(desk.session.panes.paneOf(0).navigator.pose()),
          camera_(pose_.camera(desk.pictureArea(), desk.session.panes.lens)) {}

    std::optional<glm::dvec2> pixelOf(const glm::dvec3& point) const {
        return depthOf(point) < nearest() ? std::nullopt : std::optional(uncheckedPixelOf(point));
    }

    /// Leaves out what is behind the camera.
    void drawLine(glm::dvec3 from, glm::dvec3 to, ImU32 color) const {
        if (depthOf(from) < depthOf(to))
            std::swap(from, to);
        if (depthOf(from) < nearest())
            return;
        if (depthOf(to) < nearest())
            to = glm::mix(from, to, (depthOf(from) - nearest()) / (depthOf(from) - depthOf(to)));
        const glm::vec2 a = uncheckedPixelOf(from);
        const glm::vec2 b = uncheckedPixelOf(to);
        ImGui::GetBackgroundDrawList()->AddLine({a.x, a.y}, {b.x, b.y}, color, em(0.1F));
    }

private:
    double nearest() const { return 1e-3 * pose_.distance; }
    double depthOf(const glm::dvec3& point) const {
        return glm::dot(point - pose_.position, pose_.forward());
    }

    glm::dvec2 uncheckedPixelOf(const glm::dvec3& point) const {
        const glm::dvec3 seen = glm::conjugate(pose_.orientation) * (point - pose_.position);
        return glm::dvec2(camera_.width, camera_.height) / 2.0 +
               camera_.fx * glm::dvec2(seen) / (camera_.projection == Projection::orthographic ? 1 : seen.z);
    }

    Pose pose_;
    Camera camera_;
};

/// A handle is a point that is dragged along an axis. `move` changes a crop by so many units that way.
struct Handle {
    glm::dvec3 position;
    int axis;
    bool cuts;
    std::function<void(Crop&, double)> move;
};

/// Each face of the box has a handle. So has each of the sphere's six poles, which moves while the opposite
/// pole stays.
std::vector<Handle> handlesOf(const Crop& crop) {
    std::vector<Handle> handles;
    for (int axis = 0; axis < 3; ++axis) {
        for (const double side : {-1.0, 1.0}) {
            if (const std::optional<Bounds>& box = crop.box) {
                glm::dvec3 middle = (toGlm(box->min) + toGlm(box->max)) / 2.0;
                middle[axis] = side < 0 ? box->min[axis] : box->max[axis];
                handles.push_back({middle, axis, crop.cutsBox, [=](Crop& edited, double shift) {
                                       Bounds& moved = edited.box.emplace(*box);
                                       if (side < 0)
                                           moved.min[axis] = std::min(box->min[axis] + shift, box->max[axis]);
                                       else
                                           moved.max[axis] = std::max(box->max[axis] + shift, box->min[axis]);
                                   }});
            }
            if (const std::optional<Sphere>& sphere = crop.sphere) {
                glm::dvec3 pole = toGlm(sphere->centre);
                pole[axis] += side * sphere->radius;
                handles.push_back({pole, axis, crop.cutsSphere, [=](Crop& edited, double shift) {
                                       Sphere& moved = edited.sphere.emplace(*sphere);
                                       moved.radius = std::max(sphere->radius + side * shift / 2, 0.0);
                                       moved.centre[axis] += side * (moved.radius - sphere->radius);
                                   }});
            }
        }
    }
    return handles;
}

bool showsGizmos(const Desk& desk) {
    return desk.showsPanels && desk.session.isFramed() && desk.session.panes.layout() == Layout::single;
}

std::optional<std::size_t> handleUnderPointer(const std::vector<Handle>& handles,
                                              const Projector& projector) {
    const ImGuiIO& io = ImGui::GetIO();
    std::optional<std::size_t> nearest;
    double gap = em(0.7F);
    for (std::size_t i = 0; i < handles.size() && !io.WantCaptureMouse; ++i) {
        const std::optional<glm::dvec2> pixel = projector.pixelOf(handles[i].position);
        if (const double own = pixel ? glm::distance(*pixel, glm::dvec2(io.MousePos.x, io.MousePos.y)) : gap;
            own < gap) {
            gap = own;
            nearest = i;
        }
    }
    return nearest;
}

void drawDot(const glm::vec2& pixel, float radius, ImU32 color) {
    ImGui::GetBackgroundDrawList()->AddCircleFilled({pixel.x, pixel.y}, radius + em(0.1F), kShadowColor);
    ImGui::GetBackgroundDrawList()->AddCircleFilled({pixel.x, pixel.y}, radius, color);
}

void drawLabel(const glm::vec2& pixel, const std::string& words) {
    ImDrawList& canvas = *ImGui::GetBackgroundDrawList();
    const ImVec2 corner{std::floor(pixel.x + em(0.7F)), std::floor(pixel.y + em(0.3F))};
    const ImVec2 size = ImGui::CalcTextSize(words.c_str());
    canvas.AddRectFilled({corner.x - 3, corner.y - 1}, {corner.x + size.x + 3, corner.y + size.y + 1},
                         kShadowColor, 3);
    canvas.AddText(corner, IM_COL32_WHITE, words.c_str());
}

void drawShapes(const Crop& crop, const Projector& projector) {
    if (const std::optional<Bounds>& box = crop.box) {
        const auto cornerAt = [&](int bits) {
            return glm::mix(toGlm(box->min), toGlm(box->max), glm::bvec3(bits & 1, bits & 2, bits & 4));
        };
        for (int corner = 0; corner < 8; ++corner)
            for (const int bit : {1, 2, 4})
                if ((corner & bit) == 0)
                    projector.drawLine(cornerAt(corner), cornerAt(corner | bit),
                                       crop.cutsBox ? kCutColor : kKeepColor);
    }
    if (const std::optional<Sphere>& sphere = crop.sphere) {
        constexpr int kSegments = 64;
        for (int axis = 0; axis < 3; ++axis) {
            const auto pointAt = [&](int step) {
                glm::dvec3 point = toGlm(sphere->centre);
                point[axis] += sphere->radius * std::cos(glm::two_pi<double>() * step / kSegments);
                point[(axis + 1) % 3] += sphere->radius * std::sin(glm::two_pi<double>() * step / kSegments);
                return point;
            };
            for (int step = 0; step < kSegments; ++step)
                projector.drawLine(pointAt(step), pointAt(step + 1),
                                   crop.cutsSphere ? kCutColor : kKeepColor);
        }
    }
}

void drawMeasurement(const std::vector<MeasuredPoint>& points, const Projector& projector) {
    if (points.size() == 2) {
        projector.drawLine(toGlm(points[0].position), toGlm(points[1].position), kMeasureColor);
        if (const auto middle =
                projector.pixelOf((toGlm(points[0].position) + toGlm(points[1].position)) / 2.0))
            drawLabel(
                *middle - glm::dvec2(0, em(1.8F)),
                fmt::format("{:.4g}", glm::distance(toGlm(points[0].position), toGlm(points[1].position))));
    }
    for (const MeasuredPoint& point : points) {
        if (const auto pixel = projector.pixelOf(toGlm(point.position))) {
            drawDot(*pixel, em(0.25F), kMeasureColor);
            drawLabel(*pixel, fmt::format("{:.3f}", fmt::join(point.position, ", ")));
        }
    }
}

} // namespace

bool dragHandles(Desk& desk) {
    const ImGuiIO& io = ImGui::GetIO();
    Trimming trimming = desk.session.trimming();
    const std::vector<Handle> handles = handlesOf(trimming.crop);
    if (!showsGizmos(desk) || !io.MouseDown[ImGuiMouseButton_Left] || desk.heldHandle >= handles.size()) {
        desk.heldHandle.reset();
        return false;
    }
    const Projector projector(desk);
    if (io.MouseClicked[ImGuiMouseButton_Left]) {
        desk.heldHandle = handleUnderPointer(handles, projector);
    } else if (desk.heldHandle) {
        // The handle follows the pointer along its axis, as that appears in the picture.
        const Handle& handle = handles[*desk.heldHandle];
        const double step = 1e-3 * desk.session.panes.paneOf(0).navigator.pose().distance;
        glm::dvec3 further = handle.position;
        further[handle.axis] += step;
        const std::optional<glm::dvec2> from = projector.pixelOf(handle.position);
        const std::optional<glm::dvec2> to = projector.pixelOf(further);
        if (const glm::dvec2 drag(io.MouseDelta.x, io.MouseDelta.y); from && to && drag != glm::dvec2(0)) {
            handle.move(trimming.crop, step * glm::dot(drag, *to - *from) /
                                           std::max(glm::dot(*to - *from, *to - *from), 1e-2));
            desk.session.setTrimming(trimming);
        }
    }
    return desk.heldHandle.has_value();
}

void drawGizmos(Desk& desk) {
    if (!showsGizmos(desk))
        return;
    const Projector projector(desk);
    const Size area = desk.pictureArea();
    ImGui::GetBackgroundDrawList()->PushClipRect(
        {0, 0}, {static_cast<float>(area.width), static_cast<float>(area.height)});
    const Crop& crop = desk.session.trimming().crop;
    drawShapes(crop, projector);
    const std::vector<Handle> handles = handlesOf(crop);
    const std::optional<std::size_t> active =
        desk.heldHandle ? desk.heldHandle : handleUnderPointer(handles, projector);
    for (std::size_t i = 0; i < handles.size(); ++i)
        if (const std::optional<glm::dvec2> pixel = projector.pixelOf(handles[i].position))
            drawDot(*pixel, em(i == active ? 0.5F : 0.35F), handles[i].cuts ? kCutColor : kKeepColor);
    drawMeasurement(desk.session.measured, projector);
    ImGui::GetBackgroundDrawList()->PopClipRect();
}

} // namespace stipple::viewer

#pragma once

#include "viewer/camera/rig.hpp"
#include "viewer/headset/runtime.hpp"

namespace stipple::viewer {

/// Reads the sticks or pads of whichever controllers the wearer holds. Its OpenXR actions are destroyed with
/// the runtime's instance.
class Controllers {
public:
    Controllers(const Runtime& runtime, XrSession session);

    /// The sticks read as at rest while another program has the focus.
    Sticks read() const;

private:
    const Runtime& runtime_;
    XrSession session_;
    XrActionSet set_ = XR_NULL_HANDLE;
    std::array<XrAction, 2> sticks_{};
};

} // namespace stipple::viewer

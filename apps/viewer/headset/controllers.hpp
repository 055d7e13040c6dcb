#pragma once

#include "viewer/camera/rig.hpp"
#include "viewer/headset/runtime.hpp"

namespace stipple::viewer {

/// The sticks or pads of whichever controllers the wearer holds. Its actions go with the runtime's instance.
class Controllers {
public:
    Controllers(const Runtime& runtime, XrSession session);

    /// They are at rest while another program has the focus.
    Sticks read() const;

private:
    const Runtime& runtime_;
    XrSession session_;
    XrActionSet set_ = XR_NULL_HANDLE;
    std::array<XrAction, 2> sticks_{};
};

} // namespace stipple::viewer

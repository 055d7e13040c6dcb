#include "viewer/headset/controllers.hpp"

namespace stipple::viewer {
namespace {

/// Each entry names a kind of controller and its thumb control. Runtimes map other kinds onto these.
constexpr std::array<std::pair<const char*, const char*>, 4> kProfiles{
    {{"oculus/touch_controller", "thumbstick"},
     {"valve/index_controller", "thumbstick"},
     {"microsoft/motion_controller", "thumbstick"},
     {"htc/vive_controller", "trackpad"}}};

constexpr const char* kDoing = "setting up the controllers";

} // namespace

Controllers::Controllers(const Runtime& runtime, XrSession session) : runtime_(runtime), session_(session) {
    const XrActionSetCreateInfo set{XR_TYPE_ACTION_SET_CREATE_INFO, nullptr, "steering", "Steering"};
    check(runtime.xrCreateActionSet(runtime.instance, &set, &set_), kDoing);
    const std::array<XrActionCreateInfo, 2> actions{
        {{XR_TYPE_ACTION_CREATE_INFO, nullptr, "move", XR_ACTION_TYPE_VECTOR2F_INPUT, 0, nullptr, "Move"},
         {XR_TYPE_ACTION_CREATE_INFO, nullptr, "turn", XR_ACTION_TYPE_VECTOR2F_INPUT, 0, nullptr,
          "Turn, rise and sink"}}};
    for (std::size_t hand = 0; hand < 2; ++hand)
        check(runtime.xrCreateAction(set_, &actions[hand], &sticks_[hand]), kDoing);

    const auto pathOf = [&](const std::string& text) {
        XrPath path = XR_NULL_PATH;
        check(runtime.xrStringToPath(runtime.instance, text.c_str(), &path), kDoing);
        return path;
    };
    for (const auto& [profile, thumb] : kProfiles) {
        const std::array<XrActionSuggestedBinding, 2> bindings{
            {{sticks_[0], pathOf(std::string("/user/hand/left/input/") + thumb)},
             {sticks_[1], pathOf(std::string("/user/hand/right/input/") + thumb)}}};
        const XrInteractionProfileSuggestedBinding suggestion{
            XR_TYPE_INTERACTION_PROFILE_SUGGESTED_BINDING, nullptr,
            pathOf(std::string("/interaction_profiles/") + profile), bindings.size(), bindings.data()};
        check(runtime.xrSuggestInteractionProfileBindings(runtime.instance, &suggestion), kDoing);
    }
    const XrSessionActionSetsAttachInfo attachment{XR_TYPE_SESSION_ACTION_SETS_ATTACH_INFO, nullptr, 1,
                                                   &set_};
    check(runtime.xrAttachSessionActionSets(session, &attachment), kDoing);
}

Sticks Controllers::read() const {
    const XrActiveActionSet active{set_, XR_NULL_PATH};
    const XrActionsSyncInfo sync{XR_TYPE_ACTIONS_SYNC_INFO, nullptr, 1, &active};
    check(runtime_.xrSyncActions(session_, &sync), "reading the controllers");
    const auto pushOf = [&](XrAction stick) {
        const XrActionStateGetInfo which{XR_TYPE_ACTION_STATE_GET_INFO, nullptr, stick};
        XrActionStateVector2f state{XR_TYPE_ACTION_STATE_VECTOR2F};
        check(runtime_.xrGetActionStateVector2f(session_, &which, &state), "reading the controllers");
        return state.isActive ? glm::dvec2(state.currentState.x, state.currentState.y) : glm::dvec2(0);
    };
    return {pushOf(sticks_[0]), pushOf(sticks_[1])};
}

} // namespace stipple::viewer

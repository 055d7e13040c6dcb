#include "publish/web_viewer.hpp"

namespace stipple::inline publishing {

std::optional<WebViewer> webViewer() {
#ifdef STIPPLE_HAS_WEB_VIEWER
    return WebViewer{
#include "embedded/page.html.inc"
        ,
#include "embedded/index.js.inc"
        ,
#include "embedded/index.css.inc"
        ,
#include "embedded/LICENSE.inc"
        ,
#include "embedded/THIRD_PARTY_NOTICES.md.inc"
    };
#else
    return std::nullopt;
#endif
}

} // namespace stipple::inline publishing

#include "publish/web_viewer.hpp"

#ifdef STIPPLE_WEB_VIEWER

// The assembler takes in megabytes at once, over which a compiler would spend a minute.
#define STIPPLE_EMBED(name, path)                                                                            \
    asm(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ": .incbin \"" path              \
        "\"\n.byte 0\n.popsection");                                                                         \
    extern "C" const char name[]

STIPPLE_EMBED(stippleWebPage, STIPPLE_PAGE);
STIPPLE_EMBED(stippleWebScript, STIPPLE_WEB_VIEWER "/public/index.js");
STIPPLE_EMBED(stippleWebStyle, STIPPLE_WEB_VIEWER "/public/index.css");
STIPPLE_EMBED(stippleWebLicence, STIPPLE_WEB_VIEWER "/LICENSE");
STIPPLE_EMBED(stippleWebNotices, STIPPLE_WEB_VIEWER "/THIRD_PARTY_NOTICES.md");

#endif

namespace stipple::inline publishing {

std::optional<WebViewer> webViewer() {
#ifdef STIPPLE_WEB_VIEWER
    return WebViewer{stippleWebPage, stippleWebScript, stippleWebStyle, stippleWebLicence, stippleWebNotices};
#else
    return std::nullopt;
#endif
}

} // namespace stipple::inline publishing

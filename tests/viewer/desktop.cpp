#include "viewer/desktop.hpp"

#include "support/eventually.hpp"

#include <X11/Xatom.h>
#include <X11/Xutil.h>
#include <X11/extensions/XTest.h>

#include <array>
#include <csignal>
#include <thread>

namespace stipple::test {
namespace {

void require(bool holds, const std::string& complaint) {
    if (!holds)
        throw std::runtime_error(complaint);
}

} // namespace

struct Desktop::Connection {
    Atom atom(const char* name) const { return XInternAtom(display, name, False); }
    void sync() const { XSync(display, False); }

    void setText(Window owner, Atom property, Atom type, const std::string& text) const {
        XChangeProperty(display, owner, property, type, 8, PropModeReplace,
                        reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
    }

    void send(const char* type, const std::array<unsigned long, 5>& words) const {
        XEvent event{
            .xclient = {.type = ClientMessage, .window = window, .message_type = atom(type), .format = 32}};
        std::copy(words.begin(), words.end(), event.xclient.data.l);
        XSendEvent(display, window, False, NoEventMask, &event);
        sync();
    }

    void setKey(KeySym symbol, bool isDown) const {
        XTestFakeKeyEvent(display, XKeysymToKeycode(display, symbol), isDown, CurrentTime);
        sync();
    }

    void setButton(Button button, bool isDown) const {
        XTestFakeButtonEvent(display, static_cast<unsigned>(button), isDown, CurrentTime);
        sync();
    }

    XWindowAttributes attributes() const {
        XWindowAttributes found{};
        XGetWindowAttributes(display, window, &found);
        return found;
    }

    void focus() const {
        XSetInputFocus(display, window, RevertToParent, CurrentTime);
        sync();
    }

    Display* display = nullptr;
    Window window = 0;
};

Desktop::Desktop(int dotsPerInch)
    : server_({"-displayfd", "1", "-screen", "0", "1920x1080x24", "-nolisten", "tcp"}, {}, STIPPLE_XVFB),
      x_(std::make_unique<Connection>()) {
    require(eventually([&] { return server_.output().ends_with('\n'); }), "Xvfb did not start");
    x_->display = XOpenDisplay((":" + std::to_string(std::stoi(server_.output()))).c_str());
    require(x_->display, "cannot connect to Xvfb");
    // A window may go at any moment, and by default a request about it would then end the tests.
    XSetErrorHandler([](Display*, XErrorEvent*) { return 0; });
    x_->setText(DefaultRootWindow(x_->display), XA_RESOURCE_MANAGER, XA_STRING,
                "Xft.dpi: " + std::to_string(dotsPerInch) + "\n");
    x_->sync();
}

Desktop::~Desktop() {
    XCloseDisplay(x_->display);
    server_.signal(SIGTERM);
    server_.wait();
}

std::string Desktop::environment() const {
    return std::string("DISPLAY=") + DisplayString(x_->display);
}

void Desktop::findWindow() {
    const auto isShown = [&](Window window) {
        x_->window = window;
        return x_->attributes().map_state == IsViewable;
    };
    const auto isFound = [&] {
        Window ignored = 0;
        Window* windows = nullptr;
        unsigned count = 0;
        XQueryTree(x_->display, DefaultRootWindow(x_->display), &ignored, &ignored, &windows, &count);
        const bool isAnyShown = std::any_of(windows, windows + count, isShown);
        XFree(windows);
        return isAnyShown;
    };
    require(eventually(isFound), "no window opened");
    x_->focus();
}

std::string Desktop::title() const {
    XTextProperty name{};
    if (!XGetTextProperty(x_->display, x_->window, &name, x_->atom("_NET_WM_NAME")))
        return "";
    std::string text(name.value, name.value + name.nitems);
    XFree(name.value);
    return text;
}

Image Desktop::picture() const {
    const XWindowAttributes size = x_->attributes();
    XImage* const shot =
        XGetImage(x_->display, x_->window, 0, 0, size.width, size.height, AllPlanes, ZPixmap);
    require(shot, "the window has gone");
    Image image{size.width, size.height};
    image.rgba.assign(shot->data, shot->data + std::ptrdiff_t{4} * size.width * size.height);
    XDestroyImage(shot);
    for (std::size_t blue = 0; blue < image.rgba.size(); blue += 4) {
        std::swap(image.rgba[blue], image.rgba[blue + 2]);
        image.rgba[blue + 3] = 255;
    }
    return image;
}

void Desktop::moveTo(Point point) {
    const XWindowAttributes corner = x_->attributes();
    XTestFakeMotionEvent(x_->display, 0, corner.x + point.x, corner.y + point.y, CurrentTime);
    x_->sync();
}

void Desktop::click(Button button) {
    x_->setButton(button, true);
    x_->setButton(button, false);
}

void Desktop::drag(Button button, Point from, Point to) {
    moveTo(from);
    x_->setButton(button, true);
    moveTo({(from.x + to.x) / 2, (from.y + to.y) / 2});
    moveTo(to);
    x_->setButton(button, false);
}

void Desktop::hold(const char* key, bool isDown) {
    x_->setKey(XStringToKeysym(key), isDown);
}

void Desktop::press(std::initializer_list<const char*> chord) {
    for (const bool isDown : {true, false})
        for (const char* key : chord)
            hold(key, isDown);
    // GLFW takes a key that comes up and goes down again within 20 ms for one that is held.
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
}

void Desktop::enter(const std::string& text) {
    for (unsigned char last = 0; const unsigned char character : text) {
        const auto symbol = static_cast<KeySym>(character);
        XKeyEvent plain{.display = x_->display, .keycode = XKeysymToKeycode(x_->display, symbol)};
        const bool needsShift = XLookupKeysym(&plain, 0) != symbol;
        std::this_thread::sleep_for(
            std::chrono::milliseconds(std::tolower(last) == std::tolower(character) ? 25 : 2));
        last = character;
        if (needsShift)
            x_->setKey(XK_Shift_L, true);
        x_->setKey(symbol, true);
        x_->setKey(symbol, false);
        if (needsShift)
            x_->setKey(XK_Shift_L, false);
    }
    press({"Return"});
}

// The source's side of https://freedesktop.org/wiki/Specifications/XDND
void Desktop::drop(const std::string& uri) {
    constexpr unsigned long kVersion = 5;
    const Window source =
        XCreateSimpleWindow(x_->display, DefaultRootWindow(x_->display), 0, 0, 1, 1, 0, 0, 0);
    const Atom type = x_->atom("text/uri-list");
    XSetSelectionOwner(x_->display, x_->atom("XdndSelection"), source, CurrentTime);
    x_->send("XdndEnter", {source, kVersion << 24, type});
    x_->send("XdndDrop", {source});

    XEvent event{};
    require(eventually([&] { return XCheckTypedEvent(x_->display, SelectionRequest, &event); }),
            "the window did not ask what was dropped");
    const XSelectionRequestEvent request = event.xselectionrequest;
    x_->setText(request.requestor, request.property, type, uri + "\r\n");
    event.xselection = {.type = SelectionNotify,
                        .requestor = request.requestor,
                        .selection = request.selection,
                        .target = type,
                        .property = request.property};
    XSendEvent(x_->display, request.requestor, False, NoEventMask, &event);
    x_->sync();
}

void Desktop::resize(int width, int height) {
    XResizeWindow(x_->display, x_->window, width, height);
    x_->sync();
}

void Desktop::setMinimised(bool isMinimised) {
    const std::array<long, 2> state{isMinimised ? IconicState : NormalState};
    XChangeProperty(x_->display, x_->window, x_->atom("WM_STATE"), x_->atom("WM_STATE"), 32, PropModeReplace,
                    reinterpret_cast<const unsigned char*>(state.data()), state.size());
    (isMinimised ? XUnmapWindow : XMapWindow)(x_->display, x_->window);
    x_->focus();
}

void Desktop::close() {
    x_->send("WM_PROTOCOLS", {x_->atom("WM_DELETE_WINDOW")});
}

} // namespace stipple::test

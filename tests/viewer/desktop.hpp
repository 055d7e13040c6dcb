#pragma once

#include "support/program.hpp"

#include <stipple/image.hpp>

#include <memory>

namespace stipple::test {

struct Point {
    int x = 0;
    int y = 0;
};

enum class Button { left = 1, right = 3, wheelUp = 4 };

/// An X server of its own, with the hands and eyes of a user. It also stands in for a window manager.
class Desktop {
public:
    explicit Desktop(int dotsPerInch = 96);
    ~Desktop();

    /// The setting that makes a program open its window here.
    std::string environment() const;

    /// Waits for a window and gives it the keyboard. All else is about that window.
    void findWindow();

    std::string title() const;
    Image picture() const;

    void moveTo(Point point);
    void click(Button button);
    void drag(Button button, Point from, Point to);

    /// By X's names, as in {"Control_L", "s"}.
    void press(std::initializer_list<const char*> chord);
    void hold(const char* key, bool isDown);

    /// ASCII, and then Enter.
    void enter(const std::string& text);

    /// As a file manager or a browser does.
    void drop(const std::string& uri);

    void resize(int width, int height);
    void setMinimised(bool isMinimised);
    void close();

private:
    /// Keeps Xlib's macros out of the tests.
    struct Connection;

    Program server_;
    std::unique_ptr<Connection> x_;
};

} // namespace stipple::test

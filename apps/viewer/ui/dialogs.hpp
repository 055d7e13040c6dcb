#pragma once

#include "viewer/ui/keyboard.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace stipple::viewer {

/// Dialogs are questions that hold up all else until they are answered. The picture goes on being drawn.
class Dialogs {
public:
    struct PathQuestion {
        std::string title;
        std::string path;

        /// A file that is there already is replaced only after a second question.
        bool isForSaving = false;

        std::function<void(const std::string&)> onAnswer;
    };

    struct Confirmation {
        std::string question;

        /// The verb labels the button that says yes.
        const char* verb;

        std::function<void()> onYes;
    };

    void ask(PathQuestion question);
    void ask(Confirmation confirmation) { confirmation_ = std::move(confirmation); }

    bool isOpen() const { return path_ || confirmation_; }

    void draw(const Keyboard& keyboard);

private:
    void drawPathQuestion(const Keyboard& keyboard);
    void drawConfirmation(const Keyboard& keyboard);
    void answerPath();

    /// Returns whether a file was double-clicked.
    bool drawFolder();

    std::optional<PathQuestion> path_;
    std::optional<Confirmation> confirmation_;
    bool wantsFocus_ = false;

    /// These hold the folder that the path is in, and its entries. The names of folders end in a slash.
    std::optional<std::string> folder_;
    std::vector<std::string> names_;
};

} // namespace stipple::viewer

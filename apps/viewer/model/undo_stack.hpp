#pragma once

#include <deque>

namespace stipple::viewer {

/// Holds the states that something has been in, and which of them is the present one.
template <typename State>
class UndoStack {
public:
    /// Forgets all, and starts from this state.
    void reset(State state) {
        states_.assign(1, std::move(state));
        present_ = 0;
    }

    /// What could have been redone is forgotten, and so is the oldest of very many states.
    void push(State state) {
        constexpr std::size_t kMostStates = 100;
        states_.resize(present_ + 1);
        states_.push_back(std::move(state));
        if (states_.size() > kMostStates)
            states_.pop_front();
        present_ = states_.size() - 1;
    }

    /// These return the state to go to, or null if there is none.
    const State* undo() { return present_ > 0 ? &states_[--present_] : nullptr; }
    const State* redo() { return present_ + 1 < states_.size() ? &states_[++present_] : nullptr; }

private:
    std::deque<State> states_ = std::deque<State>(1);
    std::size_t present_ = 0;
};

} // namespace stipple::viewer

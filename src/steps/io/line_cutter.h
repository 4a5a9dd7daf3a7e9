// Cuts one task's output at the ends of lines, so that it can be mixed with others'. Pure.
#pragma once

#include <string>

namespace berth::steps {

class LineCutter {
public:
    // Passes everything on as it comes.
    LineCutter() = default;
    // Without a label it adds no byte, so binary output stays whole.
    explicit LineCutter(std::string label) : label_(std::move(label)), holds_back_(true) {}

    // What may be passed on now.
    std::string cut(std::string bytes);
    bool holds_text() const { return !partial_.empty(); }
    // Returns the unfinished line. With a label it returns nothing, since labels need whole lines.
    std::string give_up_waiting();
    std::string finish();

private:
    std::string label_;
    bool holds_back_ = false;
    std::string partial_;
};

}  // namespace berth::steps

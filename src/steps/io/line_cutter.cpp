#include "steps/io/line_cutter.h"

#include <utility>

#include "base/text.h"

namespace berth::steps {
namespace {

// A longer line is passed on in parts, so that memory stays bounded.
constexpr std::size_t kLongestLine = 65536;

std::string labelled(std::string lines, const std::string& label) {
    if (label.empty() || lines.empty()) return lines;
    if (lines.ends_with('\n')) lines.pop_back();
    std::string text;
    for (const auto line : split(lines, "\n")) text.append(label).append(line).push_back('\n');
    return text;
}

}  // namespace

std::string LineCutter::cut(std::string bytes) {
    if (!holds_back_) return bytes;
    const std::size_t whole = bytes.rfind('\n') + 1;  // 0 if there is none
    if (whole == 0) {
        partial_ += bytes;
        return partial_.size() < kLongestLine ? "" : finish();
    }
    std::string lines = std::exchange(partial_, bytes.substr(whole));
    return labelled(std::move(lines.append(bytes, 0, whole)), label_);
}

std::string LineCutter::give_up_waiting() { return label_.empty() ? finish() : ""; }

std::string LineCutter::finish() { return labelled(std::exchange(partial_, {}), label_); }

}  // namespace berth::steps

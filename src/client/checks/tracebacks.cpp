// A launcher may put a label before each line, and each label has a traceback of its own:
//
//   0: [rank1]: Traceback (most recent call last):
//   0: [rank1]:   File "/work/train.py", line 12, in <module>      opens the traceback
//   0: [rank1]:     step()                                         indented, so it is skipped
//   0: [rank1]: ValueError: bad batch                              closes the traceback
#include "client/checks/tracebacks.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/paths.h"

namespace berth::checks {
namespace {

struct LabelledLine {
    std::string_view label;
    std::string_view text;
};

// The length of srun's "12: ", of torchrun's "[default0]:" or of PyTorch's "[rank3]: ", or else 0.
std::size_t label_length(std::string_view line) {
    constexpr std::size_t kLongestLabel = 24;
    const Cut parts = cut(line.substr(0, kLongestLabel), ':');
    const bool is_label = all_digits(trim(parts.before)) ||
                          (parts.before.starts_with('[') && parts.before.ends_with(']'));
    if (!parts.found || !is_label) return 0;

    const bool has_blank = parts.after.starts_with(' ') && !parts.before.starts_with("[default");
    return parts.before.size() + (has_blank ? 2 : 1);
}

LabelledLine without_label(std::string_view line) {
    std::size_t length = 0;
    while (const std::size_t more = label_length(line.substr(length))) length += more;
    return {line.substr(0, length), line.substr(length)};
}

std::string rank_in(std::string_view label) {
    constexpr std::string_view kMark = "[rank";
    const std::size_t at = label.find(kMark);
    if (at == std::string_view::npos) return {};
    const std::string_view rank = cut(label.substr(at + kMark.size()), ']').before;
    return all_digits(rank) ? std::string(rank) : "";
}

bool is_class_name(std::string_view word) {
    constexpr std::size_t kLongestClassName = 200;
    const auto is_plain = [](char c) {
        return is_letter(c) || is_digit(c) || c == '_' || c == '.';
    };
    return !word.empty() && word.size() <= kLongestClassName && !is_digit(word[0]) &&
           std::ranges::all_of(word, is_plain) && word != upper(word);
}

struct OpenTraceback {
    std::string place;
    bool is_in_own_code = false;   // `place` is not in an installed package
    bool was_interrupted = false;  // by another process's line, since the last frame
    bool is_ignored = false;
    bool starts_at_top = false;

    // `frame` is what follows `File "`.
    void add_frame(std::string_view frame) {
        constexpr std::string_view kLine = ", line ";
        const auto [file, rest, is_closed] = cut(frame, '"');
        if (!rest.starts_with(kLine)) return;

        was_interrupted = false;
        if (place.empty())
            starts_at_top = rest.ends_with("<module>") || rest.ends_with("_run_module_as_main");

        const bool is_own = !contains(file, "/lib/python") && !file.starts_with("<frozen");
        if (is_in_own_code && !is_own) return;
        is_in_own_code = is_own;
        place = formatted("{}:{}", base_name(file), cut(rest.substr(kLine.size()), ',').before);
    }

    bool is_closed_by(std::string_view word) const {
        return !place.empty() && is_class_name(word) &&
               (!was_interrupted || word.ends_with("Error") || word.ends_with("Exception"));
    }
};

}  // namespace

std::vector<PythonException> python_exceptions(const Strings& lines) {
    constexpr std::string_view kFrame = "File \"";
    std::vector<PythonException> found;
    std::map<std::string_view, OpenTraceback> by_label;
    for (std::size_t index = 0; index < lines.size(); ++index) {
        const auto [label, labelled] = without_label(lines[index]);
        // An exception group is drawn with a bar before each line. Its members are indented
        // further.
        const std::string_view text = labelled.starts_with("  | ") ? labelled.substr(4) : labelled;
        OpenTraceback& open = by_label[label];
        const std::string_view word = cut(text, ':').before;

        if (trim(text).starts_with(kFrame)) {
            open.add_frame(trim(text).substr(kFrame.size()));
        } else if (text.starts_with("Exception ignored")) {
            open = {.is_ignored = true};
        } else if (open.is_closed_by(word)) {
            if (!open.is_ignored)
                found.push_back(
                    {std::string(word), open.place, rank_in(label), index, open.starts_at_top});
            open = {};
        } else if (!text.starts_with(' ')) {
            open.was_interrupted = true;
        }
    }
    return found;
}

}  // namespace berth::checks

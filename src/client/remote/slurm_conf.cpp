#include "client/remote/slurm_conf.h"

#include <utility>

#include "base/encoding.h"
#include "base/error.h"
#include "base/format.h"
#include "base/paths.h"
#include "os/files.h"

namespace berth::remote::slurm_text {
namespace {

// Split at blanks outside quotes. The quotes stay.
Strings quoted_words(std::string_view line) {
    Strings words{""};
    bool is_quoted = false;
    for (const char c : line) {
        if (c == '"') is_quoted = !is_quoted;
        if ((c == ' ' || c == '\t') && !is_quoted) {
            words.emplace_back();
        } else {
            words.back() += c;
        }
    }
    std::erase(words, "");
    return words;
}

// Blanks may stand on either side of an equals sign, and people also put them after a list's
// commas.
ConfLine read_conf_line(std::string_view text) {
    Strings joined;
    for (const std::string& word : quoted_words(text)) {
        const bool is_unfinished =
            !joined.empty() && (joined.back().ends_with('=') || joined.back().ends_with(','));
        const bool goes_on = word.starts_with('=') || (is_unfinished && !contains(word, "="));
        if (goes_on && !joined.empty()) {
            joined.back() += word;
        } else {
            joined.push_back(word);
        }
    }

    ConfLine line;
    for (const std::string& word : joined) {
        const auto [name, value, has_value] = cut(word, '=');
        if (has_value) {
            line.assignments.push_back({.name = lower(name),
                                        .typed = std::string(name),
                                        .value = replaced(value, "\"", "")});
        } else {
            line.stray_words.push_back(word);
        }
    }
    return line;
}

// A backslash takes the meaning from a # or another backslash. At the end of the line, it joins the
// next line on. Returns whether it does.
bool append_physical_line(std::string_view physical, std::string& line) {
    for (std::size_t at = 0; at < physical.size() && physical[at] != '#'; ++at) {
        if (physical[at] == '\\') {
            const std::string_view rest = trim(physical.substr(at + 1), " \t\r");
            const bool escapes_hash = physical.substr(at + 1).starts_with('#');
            if (rest.empty() || (rest.starts_with('#') && !escapes_hash)) return true;
            ++at;
        }
        if (physical[at] != '\r') line += physical[at];
    }
    return false;
}

class ConfFiles {
public:
    ConfFiles(const std::string& top, Strings& left) : folder_(parent_of(top)), left_(left) {}

    void read(const std::string& path, int depth) {
        constexpr int kDeepestInclude = 10;
        if (depth > kDeepestInclude)
            fail(Code::too_large, in_quotes(path) + " includes itself", "remove that Include line");

        const std::string content = plain_punctuation(decode_text(read_file(path), path));
        std::string line;
        for (const std::string_view physical : split(content, "\n")) {
            const bool is_continued = append_physical_line(physical, line);
            if (is_continued) continue;
            add(line, depth);
            line.clear();
        }
        add(line, depth);
    }

    const std::string& text() const { return text_; }

private:
    void add(const std::string& line, int depth) {
        const Strings words = items(line, " \t");
        if (words.size() != 2 || lower(words[0]) != "include") {
            const std::string cluster = read_conf_line(line).last({"clustername"});
            if (!cluster.empty()) cluster_ = lower(cluster);
            text_ += line + "\n";
            return;
        }

        // Relative to the first file's folder, even in an included file.
        const std::string other = resolve_path(folder_, replaced(words[1], "%c", cluster_));
        const std::string beside = resolve_path(folder_, base_name(other));
        if (is_regular_file(other)) {
            read(other, depth + 1);
        } else if (is_regular_file(beside)) {
            left_.push_back(formatted("{}, which is not there; {} was read for it", other, beside));
            read(beside, depth + 1);
        } else {
            left_.push_back(formatted("{}, which is included but is not there", other));
        }
    }

    std::string folder_;
    Strings& left_;
    std::string cluster_;
    std::string text_;
};

}  // namespace

std::string ConfLine::last(const Strings& names) const {
    std::string value;
    for (const Assignment& one : assignments) {
        if (is_among(one.name, names)) value = one.value;
    }
    return value == "(null)" ? "" : value;
}

std::vector<ConfLine> conf_lines(std::string_view text) {
    std::vector<ConfLine> lines;
    for (const std::string_view line : split(text, "\n")) lines.push_back(read_conf_line(line));
    return lines;
}

std::string conf_text(const std::string& path, Strings& left) {
    ConfFiles files(path, left);
    files.read(path, 0);
    return files.text();
}

bool says_nothing(std::string_view value) {
    return is_among(lower(value), {"", "all", "no", "none", "unlimited", "infinite", "n/a", "0",
                                   "(null)", "off", "up", "0 sec", "0 min", "preempt/none"});
}

}  // namespace berth::remote::slurm_text

#include "client/remote/pbs_json.h"

#include <algorithm>

namespace berth::remote::pbs_text {
namespace {

constexpr std::string_view kJsonBlanks = " \t\r\n";
constexpr std::size_t kDeepestJson = 8;

// The character that an escape such as \n stands for. `rest` starts after the backslash.
std::optional<char> take_escape(std::string_view& rest) {
    constexpr std::string_view kLetters = "\"\\/bfnrt";
    constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
    const std::size_t letter = rest.empty() ? std::string_view::npos : kLetters.find(rest[0]);
    if (letter == std::string_view::npos) return std::nullopt;

    rest.remove_prefix(1);
    return kMeanings[letter];
}

// Each read_ function takes its part from the start of `rest_`, and is false if that is malformed.
class JobsReader {
public:
    explicit JobsReader(std::string_view listing) : rest_(listing) {}

    std::optional<std::vector<Record>> read() {
        while (next() != '\0') {
            const bool is_whole = next() == '{' && read_value();
            if (!is_whole) return std::nullopt;
        }
        return std::move(jobs_);
    }

private:
    // The next character that is not blank, or NUL at the end.
    char next() {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(kJsonBlanks), rest_.size()));
        return rest_.empty() ? '\0' : rest_[0];
    }

    bool read_mark(char mark) {
        if (next() != mark) return false;
        rest_.remove_prefix(1);
        return true;
    }

    bool read_string(std::string& text) {
        if (!read_mark('"')) return false;
        while (!rest_.empty()) {
            const char c = rest_[0];
            rest_.remove_prefix(1);
            if (c == '"') return true;
            text += c == '\\' ? take_escape(rest_).value_or('\\') : c;
        }
        return false;
    }

    bool read_value() {
        if (path_.size() > kDeepestJson) return false;
        if (next() == '{') return read_members('}');
        if (next() == '[') return read_members(']');

        std::string text;
        if (next() == '"') {
            if (!read_string(text)) return false;
        } else {
            const std::size_t end = std::min(rest_.find_first_of(",}]\n"), rest_.size());
            text = trim(rest_.substr(0, end), kJsonBlanks);
            rest_.remove_prefix(end);
        }
        keep(std::move(text));
        return true;
    }

    // An object or a list. A list's members have no names.
    bool read_members(char closing) {
        rest_.remove_prefix(1);
        if (is_inside_job() && path_.size() == 2) jobs_.push_back({{"", path_[1]}});

        while (next() != closing) {
            std::string name;
            const bool has_name = closing == ']' || (read_string(name) && read_mark(':'));
            if (!has_name) return false;

            path_.push_back(std::move(name));
            const bool has_value = read_value();
            path_.pop_back();
            if (!has_value) return false;

            const bool goes_on = read_mark(',');
            if (!goes_on) break;
        }
        return read_mark(closing);
    }

    bool is_inside_job() const { return path_.size() >= 2 && path_[0] == "Jobs"; }

    void keep(std::string value) {
        if (!is_inside_job() || path_.size() == 2) return;
        jobs_.back().emplace(join({path_.begin() + 2, path_.end()}, "."), std::move(value));
    }

    std::string_view rest_;
    Strings path_;  // the names of the members that enclose what is being read
    std::vector<Record> jobs_;
};

}  // namespace

std::optional<std::vector<Record>> json_jobs_in(std::string_view listing) {
    if (!trim(listing, kJsonBlanks).starts_with('{')) return std::nullopt;
    return JobsReader(listing).read();
}

}  // namespace berth::remote::pbs_text

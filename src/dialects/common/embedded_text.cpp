#include "dialects/common/embedded_text.h"

#include <utility>

#include "base/text.h"

namespace berth {
namespace {

bool can_open_or_close(char c) {
    return c == '"' || c == '\'' || c == '\\' || c == '$' || c == '(' || c == ')' || c == '<' ||
           c == '#';
}

class EmbeddedTextFinder {
public:
    std::set<int> find_in(std::string_view script) {
        int number = 0;
        for (const auto line : split(script, "\n")) {
            ++number;
            if (next_delimiter_ < delimiters_.size()) {
                pending_.push_back(number);
                if (trim(line, " \t\r") == delimiters_[next_delimiter_]) ++next_delimiter_;
            } else {
                if (is_quoted()) pending_.push_back(number);
                for (std::size_t at = 0; at < line.size();)
                    at = can_open_or_close(line[at]) ? step(line, at) : at + 1;
            }

            // What never ends is more likely another language's syntax than the shell's.
            if (is_quoted() || next_delimiter_ < delimiters_.size()) continue;
            found_.insert(pending_.begin(), pending_.end());
            pending_.clear();
        }
        return std::move(found_);
    }

private:
    char innermost() const { return closers_.empty() ? '\0' : closers_.back(); }
    bool is_quoted() const { return innermost() == '"' || innermost() == '\''; }

    // Reads what starts at `at`, and returns where the next thing starts.
    std::size_t step(std::string_view line, std::size_t at) {
        const char c = line[at];
        const std::string_view rest = line.substr(at);
        if (c == innermost()) {
            closers_.pop_back();
            return at + 1;
        }
        if (innermost() == '\'') return at + 1;
        if (c == '\\') return at + 2;

        // In arithmetic, << is a shift.
        if (rest.starts_with("$((") || (rest.starts_with("((") && !is_quoted()))
            return std::min(line.find("))", at), line.size()) + 2;
        if (rest.starts_with("$(")) {
            closers_ += ')';
            return at + 2;
        }
        return is_quoted() ? at + 1 : step_outside_quotes(line, at);
    }

    std::size_t step_outside_quotes(std::string_view line, std::size_t at) {
        const char c = line[at];
        const std::string_view rest = line.substr(at);
        if (c == '#' && (at == 0 || contains(" \t;", line.substr(at - 1, 1)))) return line.size();
        if (rest.starts_with("<<<")) return at + 3;
        if (rest.starts_with("<<")) return read_delimiter(line, at + 2);

        if (c == '"' || c == '\'') closers_ += c;
        if (c == '(' && !closers_.empty()) closers_ += ')';
        return at + 1;
    }

    std::size_t read_delimiter(std::string_view line, std::size_t at) {
        const std::size_t start = std::min(line.find_first_not_of("- \t", at), line.size());
        const bool has_quotes =
            line.substr(start).starts_with('"') || line.substr(start).starts_with('\'');
        const std::size_t end = std::min(has_quotes ? line.find(line[start], start + 1)
                                                    : line.find_first_of(" \t\r;&|<>()", start),
                                         line.size());

        std::string delimiter(line.substr(start, end - start));
        std::erase_if(delimiter, [](char c) { return c == '"' || c == '\'' || c == '\\'; });
        if (!delimiter.empty()) delimiters_.push_back(std::move(delimiter));
        return has_quotes ? end + 1 : end;
    }

    std::string closers_;  // of the open quotes and substitutions, innermost last
    Strings delimiters_;
    std::size_t next_delimiter_ = 0;
    std::vector<int> pending_;
    std::set<int> found_;
};

}  // namespace

std::set<int> embedded_lines(std::string_view script) {
    return EmbeddedTextFinder().find_in(script.substr(0, script.find('\0')));
}

}  // namespace berth

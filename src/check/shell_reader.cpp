#include "check/shell_reader.h"

#include <algorithm>

namespace berth {
namespace {

constexpr std::size_t kMostCommands = 5000;

bool is_one_of(char c, std::string_view characters) {
    return characters.find(c) != std::string_view::npos;
}

bool is_test(std::string_view program) {
    return program.starts_with("((") ||
           is_among(program, {"[", "[[", "test", "command", "which", "type", "hash", "grep"});
}

class ShellReader {
public:
    explicit ShellReader(std::string_view text) : text_(text) {}

    ShellText read() {
        while (at_ < text_.size() && !exited_ && result_.commands.size() < kMostCommands)
            read_token();
        end_command();
        return std::move(result_);
    }

private:
    std::string_view rest() const { return text_.substr(at_); }

    void move_to(std::size_t position) {
        position = std::min(position, text_.size());
        line_ += static_cast<int>(std::ranges::count(text_.substr(at_, position - at_), '\n'));
        at_ = position;
    }

    bool take(std::string_view token) {
        if (!rest().starts_with(token)) return false;
        move_to(at_ + token.size());
        return true;
    }

    void read_token() {
        if (take(" ") || take("\t") || take("\\\n")) return;
        if (rest().starts_with('#')) return move_to(text_.find('\n', at_));
        if (take("\n")) return end_line();
        if (take("&&")) return chain(false);
        if (take("||")) return chain(true);
        if (read_redirection()) return;
        if (take("|&") || take("|")) return end_command();
        if (rest().starts_with('&') || rest().starts_with(';')) {
            current_.background = rest().starts_with('&');
            move_to(at_ + 1);
            return end_list();
        }
        if (!rest().starts_with("((") && read_bracket()) return;
        add_word(read_word());
    }

    bool read_bracket() {
        if (take("()")) {
            if (!current_.words.empty()) result_.functions.push_back(current_.words.back());
            current_ = {};
            opens_function_ = true;
            return true;
        }
        const bool opens = take("(");
        if (!opens && !take(")")) return false;
        const bool ends_pattern = !opens && !blocks_.empty() && blocks_.back().closer == "esac";
        if (ends_pattern) current_ = {};
        end_command();
        opens ? open(")", true) : close(")");
        return true;
    }

    bool read_redirection() {
        const std::size_t digits = rest().find_first_not_of("0123456789&");
        if (digits > 2 || !is_one_of(rest()[digits], "<>")) return false;
        move_to(at_ + digits);
        const bool is_document = rest().starts_with("<<") && !rest().starts_with("<<<");
        move_to(text_.find_first_not_of(is_document ? "<- \t" : "<>&| \t", at_));
        const std::string target = read_word();
        if (is_document)
            documents_.push_back(replaced(replaced(replaced(target, "'", ""), "\"", ""), "\\", ""));
        return true;
    }

    std::string read_word() {
        std::size_t end = at_;
        while (end < text_.size()) {
            const bool is_group =
                text_[end] == '(' && (end == at_ || is_one_of(text_[end - 1], "=@!*+?"));
            if (is_one_of(text_[end], " \t\n;&|<>)") || (text_[end] == '(' && !is_group)) break;
            if (text_[end] == '\\') note_broken_continuation(end);
            end = end_of_piece(text_, end);
        }
        std::string word = replaced(text_.substr(at_, end - at_), "\\\n", "");
        if (current_.words.empty()) current_.line = line_;
        move_to(end);
        return word;
    }

    void note_broken_continuation(std::size_t backslash) {
        const std::size_t next = text_.find_first_not_of(" \t", backslash + 1);
        if (next > backslash + 1 && next < text_.size() && text_[next] == '\n')
            result_.broken_continuations.push_back(line_);
    }

    void add_word(std::string word) {
        if (current_.words.size() == 1 && current_.words[0] == "function") {
            result_.functions.push_back(word);
            current_ = {};
            opens_function_ = true;
        } else if (!current_.words.empty() || !read_keyword(word)) {
            current_.words.push_back(std::move(word));
        }
    }

    // False if the word also belongs to a command.
    bool read_keyword(const std::string& word) {
        if (word == "if") open("fi", true);
        if (word == "case") open("esac", true);
        if (word == "while" || word == "until" || word == "for") open("done", word != "for");
        if (word == "{") open("}", std::exchange(opens_function_, false) || after_test_);
        close(word);
        return is_among(word, {"if", "then", "elif", "else", "fi", "while", "until", "do", "done",
                               "esac", "{", "}", "!"});
    }

    void open(std::string_view closer, bool conditional) {
        blocks_.push_back({closer, conditional || is_conditional()});
    }
    void close(std::string_view closer) {
        if (!blocks_.empty() && blocks_.back().closer == closer) blocks_.pop_back();
    }
    bool is_conditional() const { return !blocks_.empty() && blocks_.back().conditional; }

    void end_command() {
        if (!current_.words.empty()) {
            current_.conditional = is_conditional() || after_test_;
            const bool gives_up = current_.words[0] == "exit";
            // "a || exit" has no way round the failure.
            if (gives_up && after_test_ && !result_.commands.empty())
                result_.commands.back().may_fail = false;
            exited_ = gives_up && !current_.conditional && !is_chained_;
            result_.commands.push_back(std::move(current_));
        }
        current_ = {};
    }

    void chain(bool on_failure) {
        const bool tests = current_.words.empty() || is_test(current_.words[0]);
        current_.may_fail = on_failure;
        end_command();
        after_test_ = after_test_ || on_failure || tests;
        is_chained_ = true;
    }

    void end_list() {
        end_command();
        after_test_ = is_chained_ = false;
    }

    void end_line() {
        // A list goes on after "&&" at the end of a line.
        if (!current_.words.empty() || !is_chained_ || !ends_in_operator()) end_list();
        for (const auto& delimiter : std::exchange(documents_, {})) {
            for (bool found = false; !found && at_ < text_.size();) {
                const std::string_view line = cut(rest(), '\n').before;
                found = trim(line) == delimiter;
                move_to(at_ + line.size() + 1);
            }
        }
    }

    bool ends_in_operator() const {
        const std::string_view before = trim_end(text_.substr(0, at_), " \t\n");
        return before.ends_with("&&") || before.ends_with("||");
    }

    struct Block {
        std::string_view closer;
        bool conditional;
    };

    std::string_view text_;
    std::size_t at_ = 0;
    int line_ = 1;
    ShellText result_;
    ShellCommand current_;
    std::vector<Block> blocks_;
    Strings documents_;  // the delimiters of here-documents that start on the next line
    bool after_test_ = false;
    bool is_chained_ = false;
    bool opens_function_ = false;
    bool exited_ = false;
};

// What ends the piece that starts with `start`, inside one that `outer` will end. 0 if it is a
// plain character.
char closer_of(std::string_view start, char outer) {
    if (outer == '\'' || outer == '`') return 0;
    if (start.starts_with("$(")) return ')';
    if (start.starts_with("${")) return '}';
    if (start[0] == '`') return '`';
    if (outer == '"') return 0;
    if (start[0] == '(') return outer == '}' ? '\0' : ')';
    return is_one_of(start[0], "'\"") ? start[0] : '\0';
}

}  // namespace

ShellText read_shell(std::string_view text) {
    return ShellReader(text.substr(0, text.find('\0'))).read();
}

std::size_t end_of_piece(std::string_view text, std::size_t at) {
    std::string closers;
    do {
        const char outer = closers.empty() ? '\0' : closers.back();
        if (text[at] == '\\' && outer != '\'') {
            ++at;
        } else if (outer != 0 && text[at] == outer) {
            closers.pop_back();
        } else if (const char closer = closer_of(text.substr(at), outer)) {
            closers += closer;
            if (text[at] == '$') ++at;
        }
        ++at;
    } while (!closers.empty() && at < text.size());
    return std::min(at, text.size());
}

std::string_view assigned_name(std::string_view word) {
    const std::string_view name = trim_end(cut(word, '=').before, "+");
    const bool is_name =
        !name.empty() && !is_digit(name[0]) &&
        std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
    return is_name && contains(word, "=") ? name : "";
}

}  // namespace berth

#include "client/checks/shell_reader.h"

#include <algorithm>
#include <utility>

#include "client/checks/shell_flow.h"
#include "os/files.h"

namespace berth::checks {
namespace {

constexpr std::size_t kMostCommands = 5000;
constexpr std::size_t kLongestScript = std::size_t{256} << 10U;
constexpr std::size_t kMostTokens = 100'000;

bool is_one_of(char c, std::string_view characters) {
    return characters.find(c) != std::string_view::npos;
}

// A variable or a function before "&&" is most often a switch.
bool is_test(std::string_view program, const Strings& functions) {
    return program.starts_with("((") || program.starts_with("\"$") ||
           (program.starts_with('$') && !contains(program, "/")) || is_among(program, functions) ||
           is_listed(program,
                     " [ [[ test command which type hash grep true false cmp diff pgrep ls ");
}

class ShellReader {
public:
    explicit ShellReader(std::string_view text) : text_(text) {}

    ShellText read() {
        for (std::size_t tokens = 0; at_ < text_.size() && !flow_.has_exited() && result_.is_whole;
             ++tokens) {
            read_token();
            result_.is_whole = tokens < kMostTokens && result_.commands.size() < kMostCommands;
        }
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
        if (is_in_test() && (take("&&") || take("||"))) return;
        if (take("&&")) return chain(false);
        if (take("||")) return chain(true);
        if (read_redirection()) return;
        if (take("|&") || take("|")) {
            if (starts_pattern_) return;
            flow_.pipe();
            awaits_command_ = true;
            return end_command();
        }
        awaits_command_ = false;
        if (rest().starts_with('&') || rest().starts_with(';')) {
            current_.background = rest().starts_with('&');
            starts_pattern_ = starts_pattern_ || (rest().starts_with(";;") && flow_.is_in("esac"));
            move_to(at_ + 1);
            return end_list();
        }
        if (!rest().starts_with("((") && read_bracket()) return;
        add_word(read_word());
    }

    bool is_in_test() const {
        return !current_.words.empty() && current_.words[0] == "[[" &&
               current_.words.back() != "]]";
    }

    bool read_bracket() {
        if (take("()")) {
            if (!current_.words.empty()) define(current_.words.back());
            return true;
        }
        const bool opens = take("(");
        if (!opens && !take(")")) return false;
        const bool ends_pattern = !opens && flow_.is_in("esac");
        if (ends_pattern) current_ = {};
        if (!opens) starts_pattern_ = false;
        end_command();
        opens ? flow_.open(")", true) : flow_.close(")");
        return true;
    }

    bool read_redirection() {
        const std::size_t digits = rest().substr(0, 3).find_first_not_of("0123456789&");
        if (digits > 2 || !is_one_of(rest()[digits], "<>")) return false;
        move_to(at_ + digits);
        const bool is_document = rest().starts_with("<<") && !rest().starts_with("<<<");
        const bool writes = rest().starts_with('>') && !rest().starts_with(">&");
        move_to(text_.find_first_not_of(is_document ? "<- \t" : "<>&| \t", at_));
        const std::string target = read_word();
        if (writes) current_.outputs.push_back(target);
        if (is_document)
            documents_.push_back({replaced(replaced(replaced(target, "'", ""), "\"", ""), "\\", ""),
                                  result_.commands.size()});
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

    void define(std::string function) {
        constexpr std::size_t kLongestName = 200;
        function.resize(std::min(function.size(), kLongestName));
        flow_.define(function);
        if (result_.functions.size() < kMostCommands)
            result_.functions.push_back(std::move(function));
        current_ = {};
    }

    void add_word(std::string word) {
        if (current_.words.size() == 1 && current_.words[0] == "time" &&
            is_listed(word, " { if for while until case "))
            current_.words.clear();
        if (current_.words.size() == 1 && current_.words[0] == "function") {
            define(std::move(word));
        } else if (!current_.words.empty() || !read_keyword(word)) {
            current_.words.push_back(std::move(word));
        }
    }

    // False if the word also belongs to a command.
    bool read_keyword(const std::string& word) {
        if (word == "if") flow_.open("fi", true);
        if (word == "case") flow_.open("esac", true);
        if (is_listed(word, " while until select for ")) flow_.open("done", word != "for");
        if (word == "{") flow_.open("}", false);
        if (word == "case" || word == "esac") starts_pattern_ = word == "case";
        flow_.close(word);
        is_negated_ = is_negated_ || word == "!";
        return is_listed(word, " if then elif else fi while until do done esac { } ! ");
    }

    void end_command() {
        // A block's redirection, or one alone.
        if (current_.words.empty() && !current_.outputs.empty()) current_.words = {":"};
        if (!current_.words.empty()) flow_.add(std::move(current_));
        current_ = {};
    }

    void chain(bool on_failure) {
        const bool tests =
            current_.words.empty() || is_negated_ || is_test(current_.words[0], result_.functions);
        end_command();
        flow_.chain(on_failure, tests);
        awaits_command_ = true;
    }

    void end_list() {
        end_command();
        flow_.end_list();
        is_negated_ = false;
    }

    void end_line() {
        if (!awaits_command_) end_list();
        for (const auto& [delimiter, owner] : std::exchange(documents_, {})) {
            const std::size_t start = at_;
            for (bool found = false; !found && at_ < text_.size();) {
                const std::string_view line = cut(rest(), '\n').before;
                found = trim(line) == delimiter;
                move_to(at_ + line.size() + 1);
            }
            if (owner < result_.commands.size())
                result_.commands[owner].document = text_.substr(start, at_ - start);
        }
    }

    struct Document {
        std::string delimiter;
        std::size_t owner;  // among the commands
    };

    std::string_view text_;
    std::size_t at_ = 0;
    int line_ = 1;
    ShellText result_;
    ShellFlow flow_{result_.commands};
    ShellCommand current_;
    std::vector<Document> documents_;  // those that start on the next line
    bool awaits_command_ = false;  // after an operator, where a list goes on past the line's end
    bool is_negated_ = false;
    bool starts_pattern_ = false;  // in a case, up to the next ")"
};

}  // namespace

ShellText read_shell(std::string_view text) {
    text = text.substr(0, text.find('\0'));
    const bool is_long = text.size() > kLongestScript;
    ShellText read = ShellReader(text.substr(0, kLongestScript)).read();
    read.is_whole = read.is_whole && !is_long;
    // The last may have been cut short, or have "||" after it.
    if (!read.is_whole && !read.commands.empty()) read.commands.pop_back();
    return read;
}

std::string text_of_file(const std::string& path) {
    if (!is_regular_file(path) || size_of(path) > kLongestScript) return {};
    return try_read_file(path).value_or("");
}

}  // namespace berth::checks

// Reads as much of the shell's grammar as the checks need, in one pass and with no syntax tree.
//
// Words, with their quotes and substitutions, gather in the current command until an operator or a
// line's end closes it. Keywords and brackets are not kept as words. They open and close blocks in
// ShellFlow, which marks each command with whether it is sure to run:
//
//   cd run                            sure to run
//   [ -d env ] && . env/bin/activate  conditional, since it follows a test
//   make || true                      sure to run, but the script allows it to fail
//
// A here-document starts on the line after its command, so it is read at that line's end. Text that
// a shell would refuse still gives some commands, because a check must never fail on a script.
#include "client/checks/shell_reader.h"

#include <algorithm>
#include <utility>

#include "client/checks/shell_flow.h"
#include "client/checks/shell_words.h"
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

std::string program_of(const ShellCommand& command) {
    constexpr std::size_t kLongestProgram = 200;
    const auto word = std::ranges::find_if(command.words, [](const std::string& one) {
        return assigned_name(one).empty() && one != "time";
    });
    return word == command.words.end() ? ":" : word->substr(0, kLongestProgram);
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

    bool at_any(std::initializer_list<std::string_view> tokens) const {
        return std::ranges::any_of(tokens, [&](auto token) { return rest().starts_with(token); });
    }

    void skip(std::size_t characters) { move_to(at_ + characters); }

    void read_token() {
        if (at_any({" ", "\t"})) {
            skip(1);
        } else if (at_any({"\\\n"}) || (is_in_test() && at_any({"&&", "||"}))) {
            skip(2);
        } else if (at_any({"#"})) {
            move_to(text_.find('\n', at_));
        } else if (at_any({"\n"})) {
            skip(1);
            end_line();
        } else if (at_any({"&&", "||"})) {
            read_and_or();
        } else if (at_redirection()) {
            read_redirection();
        } else if (at_any({"|"})) {
            read_pipe();
        } else {
            awaits_command_ = false;
            read_separator_or_word();
        }
    }

    void read_separator_or_word() {
        if (at_any({"&", ";"})) {
            current_.background = at_any({"&"});
            starts_pattern_ = starts_pattern_ || (at_any({";;"}) && flow_.is_in("esac"));
            skip(1);
            end_list();
        } else if (at_any({"(", ")"}) && !at_any({"(("})) {
            read_bracket();
        } else {
            add_word(read_word());
        }
    }

    void read_pipe() {
        skip(at_any({"|&"}) ? 2 : 1);
        // In a case's pattern, a bar separates alternatives.
        if (starts_pattern_) return;

        flow_.pipe();
        awaits_command_ = true;
        end_command();
        if (result_.commands.empty()) return;

        ShellCommand& last = result_.commands.back();
        current_.pipe_source = last.pipe_source.empty() ? program_of(last) : last.pipe_source;
        last.pipe_source.clear();
    }

    bool is_in_test() const {
        return !current_.words.empty() && current_.words[0] == "[[" &&
               current_.words.back() != "]]";
    }

    void read_bracket() {
        if (at_any({"()"})) {
            skip(2);
            if (!current_.words.empty()) define(current_.words.back());
        } else if (at_any({"("})) {
            skip(1);
            end_command();
            flow_.open(")", true);
        } else {
            skip(1);
            // The words before the bracket were a case's pattern, and not a command.
            if (flow_.is_in("esac")) current_ = {};
            starts_pattern_ = false;
            end_command();
            flow_.close(")");
        }
    }

    // The length of the "2" in "2>file", or of the "&" in "&>file".
    std::size_t descriptor_length() const {
        return rest().substr(0, 3).find_first_not_of("0123456789&");
    }

    bool at_redirection() const {
        const std::size_t length = descriptor_length();
        return length <= 2 && is_one_of(rest()[length], "<>");
    }

    void read_redirection() {
        skip(descriptor_length());
        const bool is_document = rest().starts_with("<<") && !rest().starts_with("<<<");
        const bool writes = rest().starts_with('>') && !rest().starts_with(">&");
        move_to(text_.find_first_not_of(is_document ? "<- \t" : "<>&| \t", at_));

        const std::string target = read_word();
        if (writes) current_.outputs.push_back(target);
        if (is_document)
            documents_.push_back({replaced(replaced(replaced(target, "'", ""), "\"", ""), "\\", ""),
                                  result_.commands.size()});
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
            return;
        }

        const bool is_first = current_.words.empty();
        if (is_first) note_keyword(word);
        // "for", "select" and "case" stay, as commands that the checks can look at.
        const bool is_only_syntax =
            is_first && is_listed(word, " if then elif else fi while until do done esac { } ! ");
        if (!is_only_syntax) current_.words.push_back(std::move(word));
    }

    void note_keyword(const std::string& word) {
        if (word == "if") flow_.open("fi", true);
        if (word == "case") flow_.open("esac", true);
        if (is_listed(word, " while until select for ")) flow_.open("done", word != "for");
        if (word == "{") flow_.open("}", false);
        if (word == "case" || word == "esac") starts_pattern_ = word == "case";
        flow_.close(word);
        is_negated_ = is_negated_ || word == "!";
    }

    void end_command() {
        // A block's redirection, or one alone.
        if (current_.words.empty() && !current_.outputs.empty()) current_.words = {":"};
        if (!current_.words.empty()) flow_.add(std::move(current_));
        current_ = {};
    }

    void read_and_or() {
        const bool on_failure = at_any({"||"});
        skip(2);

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
    std::vector<Document> documents_;  // here-documents that start on the next line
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
    // The last command may have been cut short, or may have had "||" after it.
    if (!read.is_whole && !read.commands.empty()) read.commands.pop_back();
    return read;
}

std::string text_of_file(const std::string& path) {
    if (!is_regular_file(path) || size_of(path) > kLongestScript) return {};
    return try_read_file(path).value_or("");
}

}  // namespace berth::checks

#include "dialects/common/directives.h"

#include <algorithm>
#include <optional>

#include "base/encoding.h"
#include "base/format.h"
#include "base/suggest.h"
#include "dialects/common/embedded_text.h"
#include "dialects/common/words.h"

namespace berth {
namespace {

constexpr int kMostDirectives = 10'000;
constexpr std::size_t kMostDirectiveBytes = std::size_t{512} << 10U;

struct Line {
    int number = 0;
    std::string_view text;
    std::size_t indent = 0;  // bytes, counting pasted blanks too
    bool indented = false;
    bool is_embedded = false;  // in a here-document or in quotes

    std::string_view content() const { return text.substr(indent); }
    bool is_command() const { return !content().empty() && !content().starts_with('#'); }
};

std::vector<Line> lines_of(std::string_view script) {
    std::vector<Line> lines;
    for (const auto text : split(script.substr(0, script.find('\0')), "\n")) {
        Line line{.number = static_cast<int>(lines.size()) + 1, .text = text};
        while (line.indent < text.size()) {
            const Glyph glyph = first_glyph(line.content());
            if (glyph.plain != ' ' && glyph.plain != '\t' && glyph.plain != 0) break;
            line.indent += glyph.length;
            line.indented = line.indented || glyph.plain != 0;
        }
        lines.push_back(line);
    }
    return lines;
}

// The lines with the embedded ones marked. A directive there is another job's.
std::vector<Line> marked_lines_of(std::string_view script) {
    std::vector<Line> lines = lines_of(script);
    for (const int number : embedded_lines(script))
        lines.at(static_cast<std::size_t>(number) - 1).is_embedded = true;
    return lines;
}

// Where the options begin, if the line has the directive's prefix.
std::optional<std::size_t> options_start(const Line& line, const DirectiveSyntax& syntax) {
    for (const std::string_view prefix : {syntax.prefix, syntax.old_prefix}) {
        if (prefix.empty() || !line.content().starts_with(prefix)) continue;
        const std::string_view rest = line.content().substr(prefix.size());
        // "#PBS_O_WORKDIR is ..." is a comment.
        if (!rest.empty() && (is_letter(rest[0]) || is_digit(rest[0]) || rest[0] == '_')) continue;
        if (prefix == syntax.old_prefix && !trim(rest).starts_with('-')) continue;
        return line.indent + prefix.size();
    }
    return std::nullopt;
}

// "# SBATCH -t 5", "#sbatch -t 5" and "#SBATH -t 5", which may be switched off on purpose or by
// mistake.
bool is_near_miss(const Line& line, const DirectiveSyntax& syntax) {
    if (!line.content().starts_with('#') || !syntax.prefix.starts_with('#')) return false;
    const Strings words = items(line.content().substr(1, 40), " \t");
    const std::size_t slips = syntax.prefix.size() > 4 ? 1 : 0;
    return words.size() > 1 && words[1].starts_with('-') && !words[0].starts_with('#') &&
           edit_distance(words[0], syntax.prefix.substr(1)) <= slips;
}

class Reader {
public:
    Reader(std::string_view script, const DirectiveSyntax& syntax, Draft& draft)
        : lines_(marked_lines_of(script)), syntax_(syntax), draft_(draft) {}

    void read() {
        while (next_ < lines_.size()) {
            const Line& line = lines_[next_++];
            if (line.is_embedded && line.content().starts_with('#')) continue;
            if (const auto start = options_start(line, syntax_)) {
                consider(line, *start);
            } else if (line.is_command()) {
                const bool colon = syntax_.colon_is_comment && line.content().starts_with(':');
                if (first_command_ == 0 && !colon) first_command_ = line.number;
                check_pasted_command(line);
            } else if (is_near_miss(line, syntax_)) {
                draft_.note(RuleId::skipped_directive, {line.number},
                            "this line is a comment, not a directive",
                            formatted("to use it, start it with exactly {}", syntax_.prefix));
            }
        }
    }

private:
    void consider(const Line& line, std::size_t start) {
        const std::string options(trim(plain_punctuation(line.text.substr(start))));
        if (options.empty() || options.starts_with('#')) return;
        if (first_command_ != 0 && !syntax_.may_follow_commands) {
            skip(line, formatted("it comes after the command on line {}", first_command_),
                 "move it above that line");
            return;
        }
        if (line.indented && !syntax_.may_be_indented) {
            skip(line, "it is indented", "remove the blanks before " + syntax_.prefix);
            return;
        }
        if (syntax_.must_start_with_dash && !options.starts_with('-')) {
            skip(line, "it does not start with an option", "put a dash before the option");
            return;
        }

        ++directives_;
        if (directives_ > kMostDirectives) {
            fail({.code = Code::too_large,
                  .message = formatted("the script has more than {} directives", kMostDirectives),
                  .fix = "remove the repeated ones",
                  .place = {line.number}});
        }
        parse_directive(words_from(line, start), draft_.settings);
    }

    void count_bytes(const Line& line) {
        directive_bytes_ += line.text.size();
        if (directive_bytes_ <= kMostDirectiveBytes) return;
        fail({.code = Code::too_large,
              .message = formatted("the script's directives are longer than {} KiB",
                                   kMostDirectiveBytes >> 10U),
              .fix = "write long lists as ranges, or keep them in a file that the job reads",
              .place = {line.number}});
    }

    std::vector<Word> words_from(const Line& line, std::size_t start) {
        count_bytes(line);
        WordCutter cutter(syntax_.hash_ends_a_word);
        bool continued = cutter.feed(line.text, line.number, start);
        while (continued && syntax_.lines_continue && next_ < lines_.size()) {
            const Line& more = lines_[next_++];
            count_bytes(more);
            const auto repeated_prefix = options_start(more, syntax_);
            continued = cutter.feed(more.text, more.number, repeated_prefix.value_or(0));
        }

        if (continued && !syntax_.lines_continue) {
            draft_.warn(RuleId::skipped_directive, {line.number},
                        "a backslash does not continue this directive",
                        formatted("start the next line with {}", syntax_.prefix));
        }
        return cutter.finish();
    }

    void skip(const Line& line, std::string_view reason, std::string fix) {
        draft_.warn(RuleId::skipped_directive, {line.number},
                    formatted("this directive is skipped, because {}", reason), std::move(fix));
    }

    // Only warns. In a command a typographic dash may be meant, so commands are never rewritten.
    void check_pasted_command(const Line& line) {
        for (const auto word : split(cut(line.content(), '#').before, " \t")) {
            if (word.empty()) continue;
            const Glyph glyph = first_glyph(word);
            if (!glyph.pasted || glyph.plain != '-' || word.size() == glyph.length) continue;
            draft_.warn(
                RuleId::pasted_punctuation, {line.number},
                in_quotes(word) +
                    " starts with a typographic dash, which programs do not take for an option",
                "retype the dash");
        }
    }

    std::vector<Line> lines_;
    std::size_t next_ = 0;
    int first_command_ = 0;
    int directives_ = 0;
    std::size_t directive_bytes_ = 0;
    const DirectiveSyntax& syntax_;
    Draft& draft_;
};

}  // namespace

void read_directives(std::string_view script, const DirectiveSyntax& syntax, Draft& draft) {
    Reader(script, syntax, draft).read();
}

DirectiveCount count_directives(std::string_view script, const DirectiveSyntax& syntax) {
    DirectiveCount found;
    bool in_header = true;
    if (!contains(script, syntax.prefix) &&
        (syntax.old_prefix.empty() || !contains(script, syntax.old_prefix)))
        return found;

    for (const Line& line : marked_lines_of(script)) {
        if (line.is_embedded) continue;
        in_header = in_header && !line.is_command();
        if (!options_start(line, syntax)) continue;
        if (found.count == 0) found.first_line = line.number;
        ++found.count;
        if (in_header) ++found.in_header;
    }
    return found;
}

Strings interpreter_of(std::string_view script) {
    for (const Line& line : lines_of(script)) {
        if (line.is_command()) break;
        if (!line.content().starts_with("#!")) continue;
        const std::string rest = replaced(plain_punctuation(line.content().substr(2)), "\t", " ");
        const auto [program, argument, has_argument] = cut(trim(rest), ' ');
        // Some sites start every comment with "#!".
        if (program.empty() || (line.number > 1 && !program.starts_with('/'))) continue;
        if (!has_argument) return {std::string(program)};
        return {std::string(program), std::string(trim(argument))};
    }
    return {};
}

std::string first_command(std::string_view script) {
    const auto lines = lines_of(script);
    const auto found = std::ranges::find_if(lines, &Line::is_command);
    return found == lines.end() ? "" : std::string(trim(found->content()));
}

}  // namespace berth

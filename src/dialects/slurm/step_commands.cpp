// The file of `srun --multi-prog`, which gives each task its command:
//
//   0      ./server --port 7000
//   1-3,7  ./worker --id %t --index %o
//   *      sleep 1
#include <algorithm>

#include "base/format.h"
#include "base/units.h"
#include "dialects/slurm/step.h"

namespace berth::slurm {
namespace {

// A % that is to stay as it is comes out doubled.
Strings words_of_command(std::string_view line) {
    Strings words;
    bool is_in_word = false;
    bool is_quoted = false;
    for (std::size_t at = 0; at < line.size(); ++at) {
        if (!is_quoted && (line[at] == ' ' || line[at] == '\t')) {
            is_in_word = false;
            continue;
        }
        if (!is_in_word) words.emplace_back();
        is_in_word = true;
        if (line[at] == '\'') {
            is_quoted = !is_quoted;
            continue;
        }

        const bool is_escaped = !is_quoted && line[at] == '\\' && at + 1 < line.size();
        if (is_escaped) ++at;
        const bool is_code =
            !is_quoted && !is_escaped && is_among(line.substr(at, 2), {"%t", "%o"});
        if (line[at] == '%' && !is_code) words.back() += '%';
        words.back() += line[at];
    }
    if (is_quoted) fail(Code::bad_quoting, "a quotation mark is never closed", "close it");
    return words;
}

std::vector<IndexRange> parse_task_ranks(std::string_view text) {
    std::vector<IndexRange> ranks;
    if (text == "*") return ranks;
    for (const auto item : split(text, ",")) {
        const Cut ends = cut(item, '-');
        const auto first = to_number(ends.before);
        const auto last = ends.found ? to_number(ends.after) : first;
        if (!first || !last || *last < *first || *last >= kMaxCount)
            fail(Code::bad_value, in_quotes(item) + " is not a task's number or a range of them",
                 "start the line with ranks such as 0, 1-3,7 or *");
        ranks.push_back({static_cast<int>(*first), static_cast<int>(*last)});
    }
    return ranks;
}

void add_task_command(std::string_view line, std::vector<TaskCommand>& commands) {
    if (line.empty() || line.starts_with('#')) return;
    const Strings words = words_of_command(line);
    if (words.size() < 2)
        fail(Code::bad_value, "this line names no program", "write the ranks, and then a command");
    if (!commands.empty() && commands.back().ranks.empty())
        fail(Code::bad_value, "this line follows the one for '*'", "put the line for '*' last");
    commands.push_back({parse_task_ranks(words.front()), {words.begin() + 1, words.end()}});
}

Strings filled_command(const Strings& pattern, int rank, int offset, const Strings& more) {
    Strings words;
    for (const std::string& text : pattern) {
        std::string& word = words.emplace_back();
        for (std::size_t at = 0; at < text.size(); ++at) {
            const bool is_code = text[at] == '%' && at + 1 < text.size();
            if (is_code) ++at;
            if (is_code && text[at] != '%') {
                word += std::to_string(text[at] == 't' ? rank : offset);
            } else {
                word += text[at];
            }
        }
    }
    words.insert(words.end(), more.begin(), more.end());
    return words;
}

void give_command(const TaskCommand& command, const Strings& more, std::vector<Strings>& by_rank) {
    int offset = 0;
    for (const IndexRange& range : command.ranks) {
        for (int rank = range.first; rank <= range.last; ++rank) {
            Strings& words = by_rank.at(static_cast<std::size_t>(rank));
            if (!words.empty())
                fail(Code::bad_value, formatted("the --multi-prog file names task {} twice", rank),
                     "keep one line for it");
            words = filled_command(command.words, rank, offset, more);
            ++offset;
        }
    }
}

}  // namespace

std::vector<TaskCommand> parse_task_commands(std::string_view text) {
    std::vector<TaskCommand> commands;
    std::string joined;
    int number = 0;
    try {
        for (const auto line : split(text, "\n")) {
            ++number;
            joined += trim_end(line, "\r");
            if (joined.ends_with('\\')) {
                joined.pop_back();
                continue;
            }
            add_task_command(trim(joined), commands);
            joined.clear();
        }
        add_task_command(trim(joined), commands);
    } catch (const Failure& failure) {
        failure.error().place = {number};
        throw;
    }
    if (commands.empty())
        fail(Code::bad_value, "the --multi-prog file has no command",
             "add a line such as: * ./a.out");
    return commands;
}

int tasks_named_in(const std::vector<TaskCommand>& commands) {
    int tasks = 0;
    for (const TaskCommand& command : commands) {
        for (const IndexRange& range : command.ranks) tasks = std::max(tasks, range.last + 1);
    }
    return tasks;
}

std::vector<Strings> commands_by_rank(const std::vector<TaskCommand>& commands, int tasks,
                                      const Strings& more) {
    if (const int named = tasks_named_in(commands); named > tasks) {
        fail(Code::bad_value,
             formatted("the --multi-prog file names task {}, but the step has {}", named - 1,
                       counted(tasks, "task")),
             formatted("give srun -n {}", named));
    }

    std::vector<Strings> by_rank(static_cast<std::size_t>(tasks));
    for (const TaskCommand& command : commands) give_command(command, more, by_rank);

    for (int rank = 0; rank < tasks; ++rank) {
        Strings& words = by_rank[static_cast<std::size_t>(rank)];
        if (!words.empty()) continue;
        if (commands.empty() || !commands.back().ranks.empty())
            fail(Code::bad_value, formatted("the --multi-prog file has no line for task {}", rank),
                 "add one, or end the file with a line for '*'");
        words = filled_command(commands.back().words, rank, rank, more);
    }
    return by_rank;
}

}  // namespace berth::slurm

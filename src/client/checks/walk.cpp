// Takes a script's commands in the order that they run, into its functions and inner shells. Each
// command is expanded against the shell's state, shown to every check, and then applied to that
// state and to the record of what has been written. The work is bounded, so that a huge or
// recursive script cannot hold up its submission.
#include <algorithm>
#include <array>

#include "base/paths.h"
#include "client/checks/inspection.h"

namespace berth::checks {
namespace {

constexpr std::array kCommandChecks{
    check_programs, check_images, check_modules,   check_gpu_builds,    check_caches,
    check_ports,    check_paths,  check_shell_use, check_job_variables, note_unchecked_command};

// Which of the words is the text of "bash -c TEXT"; 0 if none is.
std::size_t place_of_shell_text(const Invocation& call) {
    if (!call.is({"bash", "sh"})) return 0;
    for (std::size_t i = 1; i + 1 < call.words.size() && call.words[i].starts_with('-'); ++i) {
        if (!call.words[i].starts_with("--") && contains(call.words[i], "c")) return i + 1;
    }
    return 0;
}

std::size_t cost_of(const Invocation& call) {
    constexpr std::size_t kCostOfCommand = 200;
    std::size_t cost = kCostOfCommand;
    for (const Strings* words :
         std::array<const Strings*, 3>{&call.words, &call.source->words, &call.outputs}) {
        for (const std::string& word : *words) cost += word.size() + 4;
    }
    for (const auto& [name, value] : call.assigned) cost += value.size();
    return cost;
}

class Walk {
public:
    explicit Walk(Inspection& job) : job_(job) {}

    // Walks the commands of that function, or the commands outside any. `outer` is what runs them.
    void through(const ShellText& text, const std::string& function, const Invocation* outer) {
        ++depth_;
        for (const ShellCommand& written : text.commands) {
            if (spent_ > kMostWork) {
                job_.note_unchecked(0, "the rest of the script, which is too much to follow");
                break;
            }
            ++spent_;
            if (written.function != function) continue;
            if (outer == nullptr) {
                step(text, written, nullptr);
                continue;
            }
            ShellCommand command = written;
            command.conditional = written.branched || outer->source->conditional;
            command.may_fail = written.may_fail || outer->source->may_fail;
            command.doubtful = written.doubtful || outer->source->doubtful || outer->is_guess;
            if (&text != &job_.text) command.line = outer->source->line;
            step(text, command, outer);
        }
        --depth_;
    }

private:
    static constexpr std::size_t kMostWork = 1'500'000;  // in characters, roughly
    static constexpr int kDeepest = 5;

    void step(const ShellText& text, const ShellCommand& command, const Invocation* outer) {
        job_.reach(command.line);
        Invocation call = job_.shell.expand(command);
        spent_ += cost_of(call) + job_.shell.variable_count();
        call.is_nested = &text != &job_.text;
        // An outer image has been judged already.
        if (outer != nullptr && !outer->image.empty()) call.image = {kUnknown};
        if (calls_function(text, call)) {
            run_function(text, call);
            return;
        }

        job_.is_doubtful = command.doubtful;
        for (const auto check : kCommandChecks) check(job_, call);
        job_.is_doubtful = false;

        const bool is_only_a_shell = run_inner_shell(call);
        if (is_only_a_shell) call.words.clear();
        note_writes(call);
        if (!call.words.empty() || call.name.empty()) job_.shell.apply(call);
    }

    bool calls_function(const ShellText& text, const Invocation& call) const {
        if (call.words.empty() || (!call.wrappers.empty() && call.wrappers.back()[0] != "time"))
            return false;
        return is_among(call.words[0], text.functions) ||
               is_among(call.words[0], job_.text.functions);
    }

    void note_writes(const Invocation& call) {
        job_.writes.note(call, job_.shell.value("PWD", call).value_or(""));
        if (!call.is({"source", "."}) || call.words.size() < 2) return;
        const std::string path = job_.shell.absolute(call.words[1]);
        if (is_listed(base_name(call.words[1]), " activate conda.sh ")) return;
        if (path.empty()) job_.writes.note_unknown_code();
        const std::string text = text_of_file(path);
        spent_ += text.size();
        // Start-up files define things, and build nothing.
        if (!base_name(path).starts_with('.')) job_.writes.note_script(text);
    }

    void run_function(const ShellText& text, const Invocation& call) {
        const std::string& name = call.words[0];
        // Of two definitions, there is no telling which holds.
        if (depth_ >= kDeepest || std::ranges::count(text.functions, name) != 1) {
            job_.writes.note_unknown_code();
            job_.shell.lose_track();
            return;
        }

        job_.shell.inherit(call);
        Strings arguments = job_.shell.set_arguments({call.words.begin() + 1, call.words.end()});
        through(text, name, &call);
        job_.shell.set_arguments(std::move(arguments));
        job_.writes.note({.source = call.source, .outputs = call.outputs},
                         job_.shell.absolute("."));

        for (const auto& [variable, value] : call.assigned) job_.shell.forget(variable);
        spent_ += text.commands.size();
        for (const ShellCommand& command : text.commands) {
            if (command.function != name || !is_listed(command.words[0], " local declare typeset "))
                continue;
            for (const auto& word : command.words)
                job_.shell.forget(std::string(leading_name(word)));
        }
    }

    // Walks any shell text in the command. Returns whether running that text is all that it does.
    bool run_inner_shell(const Invocation& call) {
        if (depth_ >= kDeepest) return false;
        if (call.words.empty()) {
            for (const std::string& word : call.source->words)
                run_text(substituted_text(cut(word, '=').after), call);
            return false;
        }
        const std::size_t place = place_of_shell_text(call);
        if (place > 0) run_text(call.words[place], call, place);
        return place > 0;
    }

    // `place` is that of the text among the words, which have the shell's options before it.
    void run_text(std::string_view text, const Invocation& call, std::size_t place = 0) {
        constexpr std::size_t kCostOfShell = 1000;
        if (text.empty() || spent_ > kMostWork) return;
        spent_ += kCostOfShell + text.size();
        ShellState before = job_.shell;
        if (place > 0) {
            job_.shell.inherit(call);
            job_.shell.set_arguments({{kUnknown}});
        }
        for (std::size_t i = 1; i < place; ++i) {
            if (call.words[i].find_first_of("li") != std::string::npos) job_.shell.lose_track();
        }
        through(read_shell(text), "", &call);
        job_.shell = std::move(before);
    }

    Inspection& job_;
    std::size_t spent_ = 0;
    int depth_ = 0;
};

}  // namespace

void check_commands(Inspection& job) { Walk(job).through(job.text, "", nullptr); }

}  // namespace berth::checks

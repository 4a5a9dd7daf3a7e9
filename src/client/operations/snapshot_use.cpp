#include "client/operations/snapshot_use.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/paths.h"
#include "client/checks/shell_reader.h"
#include "model/rule_id.h"

namespace berth::operations {
namespace {

// The ways in which a script may write the project's path.
Strings spellings_of(const WorkingCopy& copy) {
    Strings spellings;
    for (const std::string& project : {copy.project, copy.project_as_typed}) {
        if (project.empty()) continue;
        spellings.push_back(project);
        if (!is_inside(project, copy.home)) continue;
        for (const char* start : {"~", "$HOME", "${HOME}"})
            spellings.push_back(start + project.substr(trim_end(copy.home, "/").size()));
    }
    return spellings;
}

std::string without_quoting(std::string_view written) {
    std::string line(written);
    std::erase_if(line, [](char c) { return c == '"' || c == '\'' || c == '\\'; });
    return line;
}

// Whether the line names the project itself, or something frozen in it. Paths of data are fine.
bool reaches_live_code(const std::string& line, const std::string& project,
                       const WorkingCopy& copy) {
    constexpr std::string_view kWordEnds = " \t;&|()=:,";
    for (auto at = line.find(project); at != std::string::npos; at = line.find(project, at + 1)) {
        const std::string_view after = std::string_view(line).substr(at + project.size());
        const std::string_view rest = after.substr(0, after.find_first_of(kWordEnds));
        const bool starts_word = at == 0 || contains(kWordEnds, line.substr(at - 1, 1));
        if (!starts_word || (!rest.empty() && rest[0] != '/')) continue;

        const std::string_view top = cut(trim(rest, "/"), '/').before;
        if (top.empty() || is_among(top, copy.frozen_names)) return true;
    }
    return false;
}

// Whether the line gives a container the project under another path.
bool mounts_live_code(const std::string& line, const std::string& project) {
    const auto has = [&](const char* option) { return contains(line, option); };
    return contains(line, project + ":/") &&
           std::ranges::any_of(std::array{"container-mounts", "--bind", " -B "}, has);
}

// The linked folder that the command would take for a mere link; empty if there is none.
std::string folder_taken_for_link(const Strings& words, const Strings& linked) {
    if (words.size() < 2 || !is_among(words[0], {"tar", "find", "cp", "rsync"})) return {};
    const auto follows_links = [&](const std::string& word) {
        const bool has_letters =
            word.starts_with('-') ? !word.starts_with("--") : words[0] == "tar" && word == words[1];
        return is_among(word, {"--dereference", "--copy-links", "-follow"}) ||
               (has_letters &&
                word.find_first_of(words[0] == "tar" ? "hx" : "HL") != std::string::npos);
    };
    if (std::ranges::any_of(words, follows_links)) return {};

    // The last word of cp and rsync is where the copy goes. Only tar ignores a final slash.
    std::size_t end = words[0] == "tar" ? words.size() : words.size() - 1;
    if (words[0] == "find") end = 2;
    for (std::size_t at = 1; at < end; ++at) {
        std::string_view name = words[at];
        if (name.starts_with("./")) name.remove_prefix(2);
        if (words[0] == "tar") name = trim_end(name, "/");
        if (is_among(name, linked) && words[at - 1] != "-C" && words[at - 1] != "-t")
            return std::string(name);
    }
    return {};
}

Finding snapshot_error(int line, std::string message, std::string fix) {
    return {.rule = rule_name(RuleId::outside_snapshot),
            .severity = Severity::error,
            .line = line,
            .message = std::move(message),
            .fix = std::move(fix)};
}

void check_snapshot_mounts(std::string_view written, int number, const WorkingCopy& copy,
                           const Strings& spellings, Findings& findings) {
    const std::string line = without_quoting(written);
    const auto is_mounted = [&](const std::string& one) { return mounts_live_code(line, one); };
    if (std::ranges::none_of(spellings, is_mounted)) return;
    findings.push_back(snapshot_error(
        number,
        formatted("the container gets {} itself, and not the snapshot", in_quotes(copy.project)),
        "mount it by a relative path, such as .:/workspace"));
}

void check_snapshot_paths(std::string_view written, int number, const WorkingCopy& copy,
                          const Strings& spellings, Findings& findings) {
    const std::string line = without_quoting(written);
    const auto is_reached = [&](const std::string& one) {
        return reaches_live_code(line, one, copy);
    };
    if (std::ranges::any_of(spellings, is_reached) || is_reached("../" + base_name(copy.project))) {
        findings.push_back(
            snapshot_error(number,
                           formatted("this path to {} leads to your files as they will be "
                                     "then, and not to the snapshot",
                                     in_quotes(copy.project)),
                           "use a relative path, or \"$BERTH_JOB_SNAPSHOT\" in its place"));
    }
    if (!copy.is_beside_project && contains(line, "../")) {
        findings.push_back(
            snapshot_error(number,
                           formatted("the job cannot run beside {}, so a path that leaves the "
                                     "project by '../' would lead elsewhere",
                                     in_quotes(copy.project)),
                           "give such data by its full path"));
    }
}

void check_snapshot_links(std::string_view text, bool is_script, const WorkingCopy& copy,
                          Findings& findings) {
    if (copy.linked_folders.empty()) return;

    for (const checks::ShellCommand& command : checks::read_shell(text).commands) {
        Strings words;
        std::ranges::transform(command.words, std::back_inserter(words), without_quoting);
        const std::string folder = folder_taken_for_link(words, copy.linked_folders);
        if (folder.empty()) continue;
        findings.push_back(snapshot_error(
            is_script ? command.line : 0,
            formatted("{} is not frozen, so the job has a link to it, which {} would not follow",
                      in_quotes(folder), words[0]),
            formatted("write {}", in_quotes(folder + "/."))));
    }
}

}  // namespace

Findings check_snapshot_use(const Script& script, const JobSpec& spec, const WorkingCopy& copy) {
    const Strings spellings = spellings_of(copy);
    Findings findings;
    const auto check_argument = [&](const std::string& text) {
        check_snapshot_paths(text, 0, copy, spellings, findings);
        check_snapshot_links(text, false, copy, findings);
    };

    check_snapshot_mounts(spec.submit_line, 0, copy, spellings, findings);
    check_argument(join(script.arguments, " "));
    // As in `sh -c LINE`.
    for (const std::string& argument : script.arguments) {
        if (findings.empty() && contains(argument, " ")) check_argument(argument);
    }

    int number = 0;
    for (const std::string_view line : split(script.text, "\n")) {
        ++number;
        if (!findings.empty()) break;
        if (!trim(line).starts_with("# ") || contains(line, "berth:"))
            check_snapshot_mounts(line, number, copy, spellings, findings);
        if (!trim(line).starts_with('#'))
            check_snapshot_paths(line, number, copy, spellings, findings);
    }
    if (findings.empty()) check_snapshot_links(script.text, true, copy, findings);
    return findings;
}

}  // namespace berth::operations

// The checks run in a child process. A thread would not do: some file systems let no thread die
// while they hang, and a process does not exit until all its threads have.
#include "client/operations/run_checks.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <memory>

#include <set>
#include "base/format.h"
#include "model/rule_id.h"
#include "os/clock.h"
#include "os/process.h"
#include "protocol/codec/codec.h"
#include "protocol/messages/replies.h"
#include "protocol/wire/socket.h"

namespace berth::operations {
namespace {

constexpr Seconds kTimeForOneCommand{5};
constexpr Seconds kTimeForAllChecks{20};
constexpr Millis kProgressPoll{100};

// The child's messages start with one of these. The last message is the whole result.
constexpr char kUnchecked = 'u';
constexpr char kOneFinding = 'f';
constexpr char kWholeResult = 'r';

// In shared memory, since a message for each command would slow a long script down.
struct Position {
    std::atomic<int> line{0};
    std::atomic<unsigned> commands{0};
};

std::shared_ptr<Position> shared_position() {
    void* memory =
        mmap(nullptr, sizeof(Position), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) fail_errno("share memory with the checks");
    return {new (memory) Position, [](Position* position) { munmap(position, sizeof(Position)); }};
}

int check_in_child(const std::function<Findings(const checks::Progress&)>& check,
                   Position& position, Channel parent) {
    // Whoever reads the command's output waits until every process has closed it.
    const Fd nothing = Fd::open("/dev/null", O_RDWR);
    for (int stream = 0; stream <= STDERR_FILENO; ++stream) dup2(nothing.get(), stream);

    const auto on_line = [&](int line) {
        position.line = line;
        ++position.commands;
    };
    const auto on_finding = [&](const Finding& finding) {
        parent.send(kOneFinding + encode(Reply(Done{.findings = {finding}})));
    };
    const auto on_unchecked = [&](const Finding& finding) {
        parent.send(kUnchecked + encode(Reply(Done{.findings = {finding}})));
    };
    try {
        Findings findings =
            check({.on_line = on_line, .on_finding = on_finding, .on_unchecked = on_unchecked});
        parent.send(kWholeResult + encode(Reply(Done{.findings = std::move(findings)})));
    } catch (const std::exception& problem) {
        parent.send(kWholeResult + encode(Reply(error_of(problem))));
    }
    return 0;
}

Findings findings_in(std::string_view message) {
    auto reply = decode<Reply>(message.substr(1));
    if (auto* error = std::get_if<Error>(&reply)) fail(std::move(*error));
    return std::get<Done>(std::move(reply)).findings;
}

// What the child has said when it ends or is given up.
struct ChildsFindings {
    Findings findings;
    Findings unchecked;
    bool is_whole = false;
};

ChildsFindings await_findings(Channel& child, const Position& position) {
    ChildsFindings result;
    const Deadline for_all(kTimeForAllChecks);
    Deadline for_command(kTimeForOneCommand);
    unsigned commands = 0;
    while (child.open() && !for_all.passed() && !for_command.passed()) {
        const auto message = child.receive(kProgressPoll);
        if (message && message->starts_with(kWholeResult))
            return {.findings = findings_in(*message),
                    .unchecked = std::move(result.unchecked),
                    .is_whole = true};
        if (message) {
            Findings& kind = message->starts_with(kUnchecked) ? result.unchecked : result.findings;
            kind.push_back(findings_in(*message).at(0));
        }

        if (position.commands != commands) for_command = Deadline(kTimeForOneCommand);
        commands = position.commands;
    }
    return result;
}

// An error must hold on every kind of node, and the checks may not have reached them all.
Findings for_some_nodes(const Findings& findings) {
    Findings merged;
    for (Finding finding : findings) {
        const auto is_same = [&](const Finding& other) {
            return other.rule == finding.rule && other.line == finding.line;
        };
        if (finding.severity == Severity::error) finding.severity = Severity::warning;
        if (std::ranges::none_of(merged, is_same)) merged.push_back(std::move(finding));
    }
    return merged;
}

Finding checks_skipped(int line, std::string message, std::string fix) {
    return {.rule = rule_name(RuleId::checks_skipped),
            .severity = Severity::warning,
            .line = line,
            .message = std::move(message),
            .fix = std::move(fix)};
}

Finding timed_out(const Script& script, int line) {
    const std::string fix =
        "a mount may be hung: try 'ls' on the folders that the job names, and on those in PATH";
    if (line == 0) {
        return checks_skipped(0,
                              "a file system did not answer in time, so the job's image, start-up "
                              "files, output and free space were not checked",
                              fix);
    }
    if (!script.command.empty()) {
        return checks_skipped(
            0, "a file system did not answer in time, so the command was not fully checked", fix);
    }
    return checks_skipped(line,
                          "a file system did not answer in time, so this line and the rest of the "
                          "script were not checked",
                          fix);
}

enum class Occasion : std::uint8_t { submission, report };

Findings all_findings(const checks::Checker& checker, const Preview& preview,
                      const std::string& user, checks::Progress progress, Occasion occasion) {
    if (occasion == Occasion::submission) progress.on_unchecked = {};
    Findings findings = checker.syntax_findings(preview.spec, progress);
    for (Finding& finding : findings) {
        if (occasion == Occasion::submission) finding.severity = Severity::warning;
        progress.on_finding(finding);
    }
    std::ranges::move(checker.findings(preview, user, progress), std::back_inserter(findings));
    return findings;
}

CheckReport run_with_deadline(const checks::Checker& checker, const Preview& preview,
                              const std::string& user, Occasion occasion) {
    const auto check = [&](const checks::Progress& progress) {
        return all_findings(checker, preview, user, progress, occasion);
    };
    std::shared_ptr<Position> position;
    Channel channel;
    pid_t child = 0;
    try {
        position = shared_position();
        auto ends = make_socket_pair();
        child = fork_to_run("berth-checks", {ends.second.get()}, [&] {
            return check_in_child(check, *position, Channel(std::move(ends.second)));
        });
        channel = Channel(std::move(ends.first));
    } catch (const Failure& failure) {
        return {.findings = {
                    checks_skipped(0, formatted("the script was not checked: {}", failure.what()),
                                   "run 'berth check' on it once this host is less busy")}};
    }

    ChildsFindings result = await_findings(channel, *position);
    const bool has_hung = !result.is_whole && channel.open();
    if (has_hung) kill(child, SIGKILL);
    waitpid(child, nullptr, has_hung ? WNOHANG : 0);
    CheckReport report{.findings = std::move(result.findings),
                       .unchecked = std::move(result.unchecked)};
    if (result.is_whole) return report;

    if (preview.targets.size() > 1) report.findings = for_some_nodes(report.findings);
    if (is_among(rule_name(RuleId::checks_skipped), preview.spec.silenced)) return report;
    report.findings.push_back(
        has_hung ? timed_out(checker.script(), position->line)
                 : checks_skipped(0, "the process that checks the script was killed",
                                  "run 'berth check' on it, and report this if it happens again"));
    return report;
}

}  // namespace

Findings run_checks(const checks::Checker& checker, const Preview& preview,
                    const std::string& user) {
    return run_with_deadline(checker, preview, user, Occasion::submission).findings;
}

CheckReport run_checks_for_report(const checks::Checker& checker, const Preview& preview,
                                  const std::string& user) {
    CheckReport report = run_with_deadline(checker, preview, user, Occasion::report);
    // The checks run once for each kind of node, so a finding may come several times.
    std::set<std::string> said;
    Findings distinct;
    for (Finding& finding : report.unchecked) {
        const bool is_new = said.insert(finding.message).second;
        if (is_new) distinct.push_back(std::move(finding));
    }
    report.unchecked = std::move(distinct);
    return report;
}

}  // namespace berth::operations

#include "apps/berth/drop_in/dropped_names.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include "apps/berth/console.h"
#include "client/views/findings.h"
#include "model/rule_id.h"

namespace berth::cli {
namespace {

bool is_stderr_also_stdout() {
    struct stat output{};
    struct stat error{};
    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
           output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

// Some sites have these to share out disk or to choose nodes, and a job does the same without them.
bool is_about_a_hint(const Finding& finding) {
    return std::ranges::any_of(
        Strings{"jobfs", "storage", "software", "scratch"},
        [&](const std::string& name) { return finding.subject.ends_with(in_quotes(name)); });
}

}  // namespace

void warn_of_dropped_names(Findings findings, const std::string& file) {
    std::erase_if(findings, [](const Finding& finding) {
        return !has_any_rule(finding, {RuleId::site_resource, RuleId::unknown_name}) ||
               is_about_a_hint(finding);
    });
    if (findings.empty() || isatty(STDERR_FILENO) == 1 || is_stderr_also_stdout()) return;
    print_error(views::render_findings(findings, file, Palette::for_stream(STDERR_FILENO)));
}

}  // namespace berth::cli

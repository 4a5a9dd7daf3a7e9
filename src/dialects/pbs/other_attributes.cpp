// The job attributes that qsub has no option for, and takes with -W.
#include <algorithm>
#include <array>
#include <charconv>

#include "base/format.h"
#include "base/suggest.h"
#include "dialects/common/exports.h"
#include "dialects/pbs/pbs.h"

namespace berth::pbs {
namespace {

void read_depend(std::string_view text, JobSpec& spec) {
    spec.dependency = {};
    spec.precedes.clear();
    for (const auto& term : items(text)) {
        const auto [written_type, targets, has_targets] = cut(term, ':');
        const std::string type = replaced(written_type, "array", "");  // Torque's afterokarray
        if (type == "runone") {
            fail(Code::unsupported, "berth cannot run just one of several jobs",
                 "submit one job that names several queues: berth submit --queue A,B SCRIPT");
        }
        require_one_of(type,
                       {"after", "afterok", "afternotok", "afterany", "before", "beforeok",
                        "beforenotok", "beforeany", "on"},
                       "a supported dependency");
        if (type == "on") {
            spec.dependency.operands.push_back(Dependency::of(
                {.milestone = Milestone::appointed, .at_least = parse_positive(targets)}));
            continue;
        }

        Milestone milestone = type.ends_with("any") ? Milestone::ended : Milestone::started;
        if (type.ends_with("ok"))
            milestone = type.ends_with("notok") ? Milestone::failed : Milestone::succeeded;
        for (const auto target : split(targets, ":")) {
            const auto job = JobRef::parse(target);
            if (!job)
                fail(Code::bad_value, in_quotes(target) + " is not a job id",
                     "write it like depend=afterok:12");
            if (type.starts_with("before")) {
                spec.precedes.push_back({milestone, *job});
            } else {
                spec.dependency.operands.push_back(Dependency::of(
                    {.milestone = milestone, .job = *job, .needs_a_run = type == "afterany"}));
            }
        }
    }
}

unsigned parse_umask(const std::string& text) {
    unsigned mask = 0;
    const char* last = text.c_str() + text.size();
    const auto [end, status] = std::from_chars(text.c_str(), last, mask, 8);
    if (status == std::errc{} && end == last && mask <= 0777) return mask;
    fail(Code::bad_value, in_quotes(text) + " is not a umask", "write it in octal, such as 022");
}

bool is_true(std::string_view text) {
    return is_among(lower(text), {"true", "t", "y", "yes", "1"});
}

// "JOB_PATH@HOST:STORAGE_PATH,...". A relative storage path starts from the home folder.
void read_transfers(std::string_view list, FileTransfer::Direction direction, Draft& draft) {
    Staging& staging = draft.spec.staging;
    for (const auto& item : items(list)) {
        const auto [job_path, storage, has_host] = cut(item, '@');
        const auto [host, storage_path, has_path] = cut(storage, ':');
        if (job_path.empty() || host.empty() || storage_path.empty()) {
            fail(Code::bad_value, in_quotes(item) + " is not FILE@HOST:PATH",
                 "write it like stagein=input.txt@login1:/data/input.txt");
        }
        staging.transfers.push_back({.direction = direction,
                                     .job_path = std::string(job_path),
                                     .storage_host = std::string(host),
                                     .storage_path = std::string(storage_path)});
    }
    staging.removes_copies = true;
    if (direction == FileTransfer::Direction::in) draft.skip_checks_of_files();
}

// The option that sets the attribute; empty if there is none.
std::string_view option_for(std::string_view attribute) {
    constexpr auto kOptions = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"account_name", "-A"},    {"array_indices_submitted", "-J"},
        {"error_path", "-e"},      {"execution_time", "-a"},
        {"hold_types", "-h"},      {"interactive", "-I"},
        {"job_name", "-N"},        {"join_path", "-j"},
        {"keep_files", "-k"},      {"mail_points", "-m"},
        {"mail_users", "-M"},      {"output_path", "-o"},
        {"project", "-P"},         {"queue", "-q"},
        {"remove_files", "-R"},    {"rerunable", "-r"},
        {"shell_path_list", "-S"}, {"user_list", "-u"},
        {"variable_list", "-v"},
    });
    for (const auto& [name, option] : kOptions) {
        if (name == lower(attribute)) return option;
    }
    return {};
}

void note_unread_attribute(std::string_view name, std::string_view value, Place place,
                           Draft& draft) {
    const std::string what = formatted("-W {}", name);
    const Strings known{"depend", "stagein", "stageout", "sandbox", "group_list"};
    const auto meant = std::ranges::find_if(
        known, [&](const std::string& one) { return edit_distance(name, one) <= 2; });
    if (meant != known.end() || name == "dependency") {
        fail(Code::bad_value, "there is no attribute " + in_quotes(name),
             formatted("did you mean '{}'?", meant == known.end() ? "depend" : *meant));
    }

    if (const std::string_view option = option_for(name); !option.empty()) {
        draft.note_unsupported(what, place, formatted("use {}", option));
    } else if (name == "create_resv_from_job" && is_true(value)) {
        draft.note_unsupported(what, place, "ask an operator for a reservation: berth reserve");
    } else {
        draft.note_no_effect(what, place);
    }
}

void read_attribute(std::string_view attribute, Place place, Draft& draft) {
    JobSpec& spec = draft.spec;
    const auto [name, value, has_value] = cut(attribute, '=');
    if (name == "depend") {
        read_depend(value, spec);
        draft.blame[Code::bad_dependency] = place;
    } else if (name == "umask") {
        spec.program.umask = parse_umask(std::string(value));
    } else if (name == "block") {
        draft.wait = is_true(value);
    } else if (name == "max_run_subjobs") {
        spec.array_limit = parse_count(value);
    } else if (name == "stagein") {
        read_transfers(value, FileTransfer::Direction::in, draft);
    } else if (name == "stageout") {
        read_transfers(value, FileTransfer::Direction::out, draft);
    } else if (name == "sandbox") {
        require_one_of(upper(value), {"PRIVATE", "HOME"}, "a kind of sandbox");
        spec.staging.uses_sandbox = upper(value) == "PRIVATE";
    } else if (name == "group_list") {
        spec.program.group = value.substr(0, value.find_first_of("@,"));
    } else {
        note_unread_attribute(name, value, place, draft);
    }
}

}  // namespace

Strings attributes_in(std::string_view list) {
    // A value may hold commas itself, as in "depend=afterok:1,afterany:2".
    Strings attributes;
    for (const auto& item : split_quoted_list(list)) {
        if (attributes.empty() || contains(cut(item, '@').before, "=")) {
            attributes.push_back(item);
        } else {
            attributes.back() += "," + item;
        }
    }
    return attributes;
}

void read_other_attributes(Draft& draft) {
    const Settings& settings = draft.settings;
    settings.each("W", [&](std::string_view list, const Setting& setting) {
        for (const auto& attribute : attributes_in(list))
            read_attribute(attribute, setting.place, draft);
    });

    if (draft.spec.staging.uses_sandbox && settings.has("I")) {
        draft.note_unsupported("a sandbox for an interactive job", settings.place("W"),
                               "leave sandbox out, and work in $TMPDIR");
    }
}

}  // namespace berth::pbs

// From qsub's settings to a JobSpec.
#include <charconv>

#include "base/format.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "dialects/common/exports.h"
#include "dialects/common/start_time.h"
#include "dialects/pbs/pbs.h"

namespace berth::pbs {
namespace {

DirectiveSyntax syntax(const Settings& command_line, const Origin& origin) {
    const std::string own_prefix = variable(origin.environment, "PBS_DPREFIX");
    return {.prefix = command_line.text("C").value_or(own_prefix.empty() ? "#PBS" : own_prefix),
            .may_be_indented = true,
            .colon_is_comment = true,
            .lines_continue = true};
}

Instant parse_start(std::string_view text, Instant now) {
    const auto [digits, seconds, has_seconds] = cut(text, '.');
    std::vector<std::optional<std::int64_t>> fields;
    for (std::size_t at = 0; at < digits.size();) {
        const std::size_t length = at == 0 && digits.size() == 12 ? 4 : 2;
        fields.push_back(to_number(digits.substr(at, length)));
        at += length;
    }

    if (digits.size() == 10) fields.front() = 2000 + fields.front().value_or(-2000);
    fields.push_back(has_seconds ? to_number(seconds) : 0);
    if (const auto start = next_moment(fields, now); start && digits.size() % 2 == 0) return *start;
    fail(Code::bad_value, in_quotes(text) + " is not a time",
         "write hhmm or CCYYMMDDhhmm, such as 1630");
}

void read_depend(std::string_view text, JobSpec& spec) {
    spec.dependency = {};
    spec.precedes.clear();
    for (const auto& term : items(text)) {
        const auto [written_type, targets, has_targets] = cut(term, ':');
        const std::string type = replaced(written_type, "array", "");  // Torque's afterokarray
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
                spec.dependency.operands.push_back(Dependency::of({milestone, *job}));
            }
        }
    }
}

MailSettings read_mail(const Settings& settings) {
    const std::string events = settings.text("m").value_or("");
    return {.addresses = items(settings.text("M").value_or("")),
            .on_begin = contains(events, "b"),
            .on_end = contains(events, "e") && events != "none",
            .on_failure = contains(events, "a") || contains(events, "f"),
            .each_task = contains(events, "j")};
}

unsigned parse_umask(const std::string& text) {
    unsigned mask = 0;
    const char* last = text.c_str() + text.size();
    const auto [end, status] = std::from_chars(text.c_str(), last, mask, 8);
    if (status == std::errc{} && end == last && mask <= 0777) return mask;
    fail(Code::bad_value, in_quotes(text) + " is not a umask", "write it in octal, such as 022");
}

void read_attributes(std::string_view list, Place place, Draft& draft) {
    // A value may hold commas itself, as in "depend=afterok:1,afterany:2".
    Strings attributes;
    for (const auto& item : split_quoted_list(list)) {
        if (attributes.empty() || contains(item, "=")) {
            attributes.push_back(item);
        } else {
            attributes.back() += "," + item;
        }
    }

    for (const auto& attribute : attributes) {
        const auto [name, value, has_value] = cut(attribute, '=');
        if (name == "depend") {
            read_depend(value, draft.spec);
            draft.blame[Code::bad_dependency] = place;
        } else if (name == "umask") {
            draft.spec.program.umask = parse_umask(std::string(value));
        } else if (name == "block") {
            draft.wait = lower(value) == "true";
        } else if (name == "max_run_subjobs") {
            draft.spec.array_limit = parse_count(value);
        } else if (edit_distance(name, "depend") <= 2 || name == "dependency") {
            fail(Code::bad_value, "there is no attribute " + in_quotes(name),
                 "did you mean 'depend'?");
        } else {
            draft.note_no_effect(formatted("-W {}", name), place);
        }
    }
}

void read_array(const Settings& settings, JobSpec& spec) {
    settings.each("t", [&](std::string_view text, const Setting&) { set_array(spec, text); });
    settings.each("J", [&](std::string_view text, const Setting&) {
        if (contains(text, ",") || !contains(text, "-")) {
            fail(Code::bad_value, in_quotes(text) + " is not one range",
                 "write it like 1-9 or 1-9:2, or list the indices with -t");
        }
        set_array(spec, text);
    });
}

Streams read_streams(const Settings& settings) {
    const std::string join =
        settings
            .read("j",
                  [](std::string_view text) {
                      require_one_of(text, {"oe", "eo", "n"}, "a way to join the streams");
                      return std::string(text);
                  })
            .value_or("n");
    return {.output = settings.text("o").value_or(""),
            .error = settings.text("e").value_or(""),
            .joined = join != "n",
            .joined_into_error = join == "eo"};
}

void read_environment(const Origin& origin, Draft& draft) {
    const Settings& settings = draft.settings;
    Environment& environment = draft.payload.environment;
    environment = settings.has("V") ? inherited_environment(origin) : fresh_environment(origin);
    for (const char* name : {"HOME", "LOGNAME", "PATH", "SHELL", "LANG", "MAIL", "TZ"}) {
        if (origin.environment.contains(name))
            environment[formatted("PBS_O_{}", name)] = variable(origin.environment, name);
    }
    settings.each("v", [&](std::string_view, const Setting& setting) {
        for (const auto& item : split_quoted_list(setting.value))
            export_variable(item, setting.place, origin, draft);
    });
}

std::string read_name(const Script& script, const Settings& settings) {
    const Setting* setting = settings.last("N");
    if (setting == nullptr) return script.path.empty() ? "STDIN" : base_name(script.path);
    std::string name = setting->value.substr(setting->value.starts_with('=') ? 1 : 0);
    if (name.empty() || contains(name, "/")) {
        settings.refuse(*setting, Code::bad_value,
                        in_quotes(name) + " cannot name the job's output files",
                        "use letters, digits and - _ + .");
    }
    return name;
}

void interpret(const Script& script, const Origin& origin, Draft& draft) {
    const Settings& settings = draft.settings;
    JobSpec& spec = draft.spec;
    const auto before_at = [](std::string_view text) {
        return std::string(text.substr(0, text.find_first_of("@,")));
    };
    spec.name = read_name(script, settings);
    spec.queue = settings.read("q", before_at).value_or("");
    spec.account = settings.text("A").value_or(settings.text("P").value_or(""));
    spec.hold = settings.has("h");
    spec.not_before =
        settings.read("a", [&](std::string_view text) { return parse_start(text, origin.now); });
    spec.requeue = settings.read("r", [](std::string_view text) {
        require_one_of(lower(text), {"y", "n"}, "y or n");
        return lower(text) == "y";
    });
    spec.streams = read_streams(settings);
    spec.mail = read_mail(settings);
    spec.stopping = {.on_cancel = {SIGTERM}, .on_time_limit = {SIGTERM}};
    draft.blame_on(Code::unknown_queue, {"q"});
    draft.blame_on(Code::unknown_account, {"A", "P"});
    draft.blame_on(Code::too_large, {"J"});

    Program& program = spec.program;
    const Setting* folder = settings.last_of({"d", "w"});
    program.folder = folder == nullptr ? origin.home : resolve_path(origin.folder, folder->value);
    program.login = script.command.empty() || settings.has("I");
    program.shell = settings.read("S", before_at).value_or("");
    program.umask = 077;
    if (settings.has("F")) program.arguments = settings.list("F", " ");

    read_array(settings, spec);
    read_resources(origin, draft);
    spec.resources.exclusive = spec.resources.exclusive || settings.has("n");
    const std::string resources = lower(join(settings.list("l"), ","));
    spec.resources.cpus_are_named =
        contains(resources, "ncpus") || contains(resources, "ppn") || contains(resources, "procs");
    settings.each("W", [&](std::string_view list, const Setting& setting) {
        read_attributes(list, setting.place, draft);
    });
    read_environment(origin, draft);
}

}  // namespace

const Conventions& conventions() {
    static const Conventions kConventions{Dialect::pbs, kQsub, syntax, nullptr, interpret};
    return kConventions;
}

}  // namespace berth::pbs

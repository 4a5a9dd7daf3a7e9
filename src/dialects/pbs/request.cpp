// From qsub's settings to a JobSpec.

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

MailSettings read_mail(const Settings& settings) {
    const std::string events = settings.text("m").value_or("");
    return {.addresses = items(settings.text("M").value_or("")),
            .on_begin = contains(events, "b"),
            .on_end = contains(events, "e") && events != "none",
            .on_failure = contains(events, "a") || contains(events, "f"),
            .each_task = contains(events, "j")};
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
    // With d, the streams go straight to their own files, as they always do here.
    const std::string keep = settings.text("k").value_or("n");
    const std::string kept = contains(keep, "d") || keep == "none" ? "" : keep;
    const std::string removed = settings.text("R").value_or("");
    return {.output = settings.text("o").value_or(""),
            .error = settings.text("e").value_or(""),
            .joined = join != "n",
            .joined_into_error = join == "eo",
            .output_stays_in_folder = contains(kept, "o"),
            .error_stays_in_folder = contains(kept, "e"),
            .removes_output = contains(removed, "o"),
            .removes_error = contains(removed, "e")};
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

void read_labels(Draft& draft) {
    const Settings& settings = draft.settings;
    Labels& labels = draft.spec.labels;
    labels["project"] = kDefaultProject;
    for (const auto& [option, attribute] : {std::pair("P", "project"),
                                            {"A", "Account_Name"},
                                            {"c", "Checkpoint"},
                                            {"k", "Keep_Files"},
                                            {"m", "Mail_Points"},
                                            {"R", "Remove_Files"},
                                            {"u", "User_List"}}) {
        if (const auto text = settings.text(option)) labels[attribute] = *text;
    }
    const auto priority = settings.read("p", [](std::string_view text) {
        const int number = parse_signed(text.substr(text.starts_with('+') ? 1 : 0));
        if (number >= -1024 && number <= 1023) return number;
        fail(Code::bad_value, in_quotes(text) + " is not a priority",
             "give one from -1024 to 1023");
    });
    if (priority) labels["Priority"] = std::to_string(*priority);

    const std::string checkpoint = settings.text("c").value_or("");
    if (contains(checkpoint, "=") || contains(checkpoint, "periodic")) {
        draft.note_unsupported("checkpointing at intervals (-c)", settings.place("c"),
                               "have the program save its own state, and leave -c out");
    }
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
    draft.user = settings.read("u", before_at).value_or("");
    spec.not_before = settings.read(
        "a", [&](std::string_view text) { return parse_date_time(text, origin.now); });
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
    read_other_attributes(draft);
    read_labels(draft);
    read_environment(origin, draft);
}

}  // namespace

Instant parse_date_time(std::string_view text, Instant now) {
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

const Conventions& conventions() {
    static const Conventions kConventions{Dialect::pbs, kQsub, syntax, nullptr, interpret};
    return kConventions;
}

}  // namespace berth::pbs

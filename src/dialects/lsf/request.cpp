// From bsub's settings to a JobSpec.
#include "base/encoding.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/signal_names.h"
#include "base/utf8.h"
#include "dialects/common/exports.h"
#include "dialects/common/start_time.h"
#include "dialects/lsf/lsf.h"

namespace berth::lsf {
namespace {

constexpr std::size_t kLongestDefaultName = 200;

DirectiveSyntax syntax(const Settings& /*command_line*/, const Origin& /*origin*/) {
    return {.prefix = "#BSUB",
            .may_be_indented = true,
            .may_follow_commands = true,
            .must_start_with_dash = true,
            .lines_continue = true};
}

Seconds parse_run_limit(std::string_view text) {
    if (const auto limit = to_clock(cut(text, '/').before, std::chrono::minutes{1}, 2))
        return *limit;
    const bool has_seconds = to_clock(text, Seconds{1}, 3).has_value();
    fail(Code::bad_value, in_quotes(text) + " is not a run limit",
         has_seconds
             ? formatted("LSF has no seconds field: write {}", text.substr(0, text.rfind(':')))
             : "write minutes or HOURS:MINUTES, such as 90 or 4:00");
}

Instant parse_start(std::string_view text, Instant now) {
    std::vector<std::optional<std::int64_t>> fields;
    for (const auto part : split(text, ":")) fields.push_back(to_number(part));
    fields.emplace_back(0);
    if (const auto start = next_moment(fields, now)) return *start;
    fail(Code::bad_value, in_quotes(text) + " is not a time",
         "write [[[YEAR:]MONTH:]DAY:]HOUR:MINUTE, such as 16:30");
}

// "name", or "name[1-9]%2" for an array.
void read_name(std::string_view text, JobSpec& spec) {
    const auto [name, rest, is_array] = cut(text, '[');
    spec.name = name;
    spec.array = {};
    spec.array_limit = 0;
    if (!is_array) return;

    const auto [indices, throttle, closed] = cut(rest, ']');
    if (!closed || (!throttle.empty() && !throttle.starts_with('%'))) {
        fail(Code::bad_value, in_quotes(text) + " is not an array's name",
             "write it like name[1-10] or name[1-10]%2");
    }
    set_array(spec, plain_punctuation(formatted("{}{}", indices, throttle)));
    if (spec.array.first() == 0) {
        fail(Code::bad_value,
             formatted("{} starts at 0, but LSF's indices start at 1", in_quotes(indices)),
             "count from 1, and subtract 1 from $LSB_JOBINDEX in the script");
    }
}

std::string default_name(const Script& script) {
    if (!script.path.empty()) return base_name(script.path);
    const std::string command =
        script.command.empty() ? first_command(script.text) : script.command;
    return std::string(first_characters(command, kLongestDefaultName));
}

Streams read_streams(const Settings& settings) {
    const Setting* output = settings.last_of({"o", "oo"});
    const Setting* error = settings.last_of({"e", "eo"});
    Streams streams{.input = settings.text("i").value_or(""),
                    .output = output == nullptr ? "" : output->value,
                    .error = error == nullptr ? "" : error->value,
                    .append_output = output != nullptr && output->option->name == "o",
                    .append_error = error != nullptr && error->option->name == "e"};
    streams.joined = streams.error.empty() || streams.error == streams.output;
    streams.kept_by_berth = streams.output.empty();  // LSF would mail the output
    return streams;
}

void read_environment(const Origin& origin, Draft& draft) {
    const Settings& settings = draft.settings;
    Environment& environment = draft.payload.environment;
    draft.spec.program.login = settings.has("L");
    draft.spec.program.shell = settings.text("L").value_or("");
    environment = settings.has("L") || settings.has("env") ? fresh_environment(origin)
                                                           : inherited_environment(origin);
    settings.each("env", [&](std::string_view, const Setting& setting) {
        for (const auto& item : split_quoted_list(setting.value)) {
            if (item == "all") {
                environment.merge(inherited_environment(origin));
            } else if (item.starts_with('~')) {
                environment.erase(item.substr(1));
            } else if (item != "none") {
                export_variable(item, setting.place, origin, draft);
            }
        }
    });
}

void read_timing(const Origin& origin, Draft& draft) {
    const Settings& settings = draft.settings;
    JobSpec& spec = draft.spec;
    spec.time_limit = settings.read("W", parse_run_limit);
    spec.not_before =
        settings.read("b", [&](std::string_view text) { return parse_start(text, origin.now); });
    spec.dependency = settings.read("w", parse_dependency).value_or(Dependency{});
    spec.cancel_if_hopeless = settings.has("ti");
    spec.stopping = {.on_cancel = {SIGINT, SIGTERM}, .on_time_limit = {SIGUSR2}};
    if (const auto number = settings.read("wa", parse_signal)) {
        spec.stopping.warning = {*number,
                                 settings.read("wt", parse_run_limit).value_or(Seconds{60}),
                                 SignalTarget::everything};
    }
    draft.blame_on(Code::over_time_limit, {"W"});
    draft.blame_on(Code::bad_dependency, {"w"});
}

void interpret(const Script& script, const Origin& origin, Draft& draft) {
    const Settings& settings = draft.settings;
    JobSpec& spec = draft.spec;
    spec.name = default_name(script);
    settings.each(
        "J", [&](std::string_view, const Setting& setting) { read_name(setting.value, spec); });
    const auto queues = [](std::string_view text) { return join(items(text, " "), ","); };
    spec.queue = settings.read("q", queues)
                     .value_or(queues(variable(origin.environment, "LSB_DEFAULTQUEUE")));
    spec.reservation = settings.text("U").value_or("");
    draft.blame_on(Code::bad_reservation, {"U"});
    spec.account = settings.text("P").value_or("");
    spec.comment = settings.text("Jd").value_or("");
    spec.hold = settings.has("H");
    if (const Setting* rerun = settings.last_of({"r", "rn"}))
        spec.requeue = rerun->option->name == "r";

    spec.streams = read_streams(settings);
    spec.mail = {.addresses = settings.list("u", ", "),
                 .on_begin = settings.has("B"),
                 .on_end = settings.has("N"),
                 .on_failure = settings.has("Ne"),
                 .each_task = true};
    if (const auto folder = settings.text("cwd")) {
        spec.program.folder = folder->starts_with("%H") ? origin.home + folder->substr(2)
                                                        : resolve_path(origin.folder, *folder);
        spec.program.make_folder = contains(*folder, "%");
    }

    draft.wait = settings.has("K");
    draft.blame_on(Code::unknown_queue, {"q"});
    draft.blame_on(Code::unknown_account, {"P"});

    read_resources(origin.lsf, draft);
    read_timing(origin, draft);
    read_environment(origin, draft);
}

}  // namespace

std::string command_line(const Strings& operands) {
    // One operand is a whole line. Among several, one with blanks was quoted, as in: sh -c "a; b".
    Strings words = operands;
    for (std::size_t i = 1; i < words.size(); ++i) {
        if (words[i].empty() || words[i].find_first_of(" \t\n") != std::string::npos)
            words[i] = shell_quoted(words[i]);
    }
    return join(words, " ");
}

const Conventions& conventions() {
    static const Conventions kConventions{Dialect::lsf, kBsub, syntax, nullptr, interpret};
    return kConventions;
}

}  // namespace berth::lsf

// From bsub's settings to a JobSpec.
#include <algorithm>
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
    spec.time_limit = settings.read("W", parse_minutes);
    spec.not_before =
        settings.read("b", [&](std::string_view text) { return parse_start(text, origin.now); });
    spec.deadline = settings.read("t", [&](std::string_view text) {
        return FinishBy{.at = parse_start(text, origin.now), .least_time = Seconds{0}};
    });
    spec.dependency = settings.read("w", parse_dependency).value_or(Dependency{});
    spec.cancel_if_hopeless = settings.has("ti");
    spec.stopping = {.on_cancel = {SIGINT, SIGTERM}, .on_time_limit = {SIGUSR2}};
    if (const auto number = settings.read("wa", parse_signal)) {
        spec.stopping.warning = {*number, settings.read("wt", parse_minutes).value_or(Seconds{60}),
                                 SignalTarget::everything};
    }
    draft.blame_on(Code::over_time_limit, {"W"});
    draft.blame_on(Code::bad_dependency, {"w"});
}

// The options that may come from the environment.
std::string option_or_variable(const Settings& settings, std::string_view option,
                               const Origin& origin, std::string_view name) {
    return settings.text(option).value_or(variable(origin.environment, name));
}

void read_labels(const Origin& origin, Draft& draft) {
    const Settings& settings = draft.settings;
    Labels& labels = draft.spec.labels;
    for (const auto& [option, name] :
         {std::pair("g", "LSB_DEFAULT_JOBGROUP"), {"G", "LSB_DEFAULT_USERGROUP"}}) {
        const std::string value = option_or_variable(settings, option, origin, name);
        if (!value.empty()) labels[formatted("-{}", option)] = value;
    }

    const auto keep = [&](std::string_view option) {
        settings.each(option, [&](std::string_view value, const Setting&) {
            std::string& label = labels[formatted("-{}", option)];
            const bool adds_up = (option == "R" || option == "m") && !label.empty();
            label = adds_up ? formatted("{} {}", label, value) : std::string(value);
        });
    };
    std::ranges::for_each(kResourceLabels, keep);
    std::ranges::for_each(kOtherLabels, keep);
}

// As bjobs -l quotes a script: on one line, and cut short.
std::string script_start(const Script& script) {
    constexpr std::size_t kLongest = 500;
    if (!script.path.empty() || !script.command.empty()) return {};
    const std::string text = without_webhook_urls(script.text);
    return replaced(trim_end(first_characters(text, kLongest), "\n"), "\n", ";");
}

// The submitter's shell has taken the quotes off the word, and the job's shell reads it again. A
// word such as > or $LSB_JOBINDEX is meant for the job's shell. One such as print(6*7) or it's is
// not.
std::string word_for_shell(const std::string& word) {
    if (word.empty() || word.find_first_of(" \t\n") != std::string::npos) return shell_quoted(word);
    if (contains(word, "$(") || contains(word, "`")) return word;

    const std::size_t backslash = word.find('\\');
    const bool has_escape_code = backslash != std::string::npos && is_letter(word[backslash + 1]);
    if (!has_escape_code && word.find_first_of("()'\"") == std::string::npos) return word;
    if (!contains(word, "$")) return shell_quoted(word);

    // "$NAME", with its quotes, is one word for the job's shell.
    if (word.size() > 2 && word.starts_with('"') && word.ends_with('"')) return word;
    return "\"" + replaced(replaced(word, "\\", "\\\\"), "\"", "\\\"") + "\"";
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
    spec.account = option_or_variable(settings, "P", origin, "LSB_DEFAULTPROJECT");
    // That is LSF's name for no project.
    if (!settings.has("P") && spec.account == "default") spec.account.clear();
    spec.program.script_start = script_start(script);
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
    read_execution(origin, draft);
    read_labels(origin, draft);
}

}  // namespace

Seconds parse_minutes(std::string_view text) {
    if (const auto limit = to_clock(cut(text, '/').before, std::chrono::minutes{1}, 2))
        return *limit;
    const bool has_seconds = to_clock(text, Seconds{1}, 3).has_value();
    fail(Code::bad_value, in_quotes(text) + " is not a run limit",
         has_seconds
             ? formatted("LSF has no seconds field: write {}", text.substr(0, text.rfind(':')))
             : "write minutes or HOURS:MINUTES, such as 90 or 4:00");
}

std::string label_of(const JobSpec& spec, std::string_view option) {
    return variable(spec.labels, formatted("-{}", option));
}

std::string command_line(const Strings& operands) {
    // The first operand may be a whole line, or open a subshell that a later word closes.
    Strings words = operands;
    const bool opens_subshell = !words.empty() && words.front() == "(";
    for (std::size_t i = 1; i < words.size(); ++i) {
        if (!opens_subshell || words[i] != ")") words[i] = word_for_shell(words[i]);
    }
    return join(words, " ");
}

const Conventions& conventions() {
    static const Conventions kConventions{Dialect::lsf, kBsub, syntax, nullptr, interpret};
    return kConventions;
}

}  // namespace berth::lsf

#include "dialects/native/native.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "dialects/common/exports.h"
#include "dialects/common/revision.h"
#include "dialects/native/features.h"
#include "dialects/slurm/slurm.h"

namespace berth::native {
namespace {

constexpr Option kTmpOption = recent({"tmp", 0, "SIZE", "local scratch space on each node"});
constexpr Option kLicenseOption = recent({"license", 0, "NAME[:N],...", "the site's licences"});
constexpr Option kResourceOption =
    recent({"resource", 0, "NAME[:N],...", "the site's other resources, on each node"});

// This many options at the start of kJobOptions apply to an interactive job too.
constexpr std::size_t kSessionOptionCount = 17;
constexpr auto kJobOptions = std::to_array<Option>({
    {"gpus", 'g', "[MODEL:]N", "GPUs"},
    recent({"gpu-share", 0, "SHARE", "part of a GPU, by its memory: 6G or 0.25"}),
    {"cpus", 'c', "N", "CPUs, all on one node"},
    {"mem", 'm', "SIZE", "memory, such as 32G"},
    kTmpOption,
    kLicenseOption,
    kResourceOption,
    {"time", 't', "DURATION", "time limit, such as 90m, 2h or 1:30:00"},
    {"name", 'n', "NAME", "the job's name"},
    {"queue", 'q', "QUEUE,...", "the queue, or whichever of several has room first"},
    {"account", 'A', "NAME", "the account or project"},
    {"qos", 0, "NAME", "the quality of service"},
    {"reservation", 0, "NAME", "run only in this reservation"},
    {"container", 0, "IMAGE", "run it in this image: a file, docker://NAME or docker-archive:FILE"},
    recent({"container-image", 0, "IMAGE", "the same, as Pyxis spells it: [REGISTRY#]NAME[:TAG]"}),
    recent({"container-mounts", 0, "FROM:TO[:ro],...", "folders to bind into the image"}),
    recent({"container-workdir", 0, "FOLDER", "start in this folder of the image"}),
    {"build", 0, "", "it is a build: use the site's queue, CPUs and short time limit for those"},
    recent({"nodes", 'N', "N", "nodes, each with those GPUs, CPUs and memory"}),
    recent({"env", 'e', "NAME=VALUE", "set a variable in the job; may be repeated"}),
    {"output", 'o', "FILE", "both output streams; %j is the job's id, and %a a task's index"},
    {"array", 'a', "INDICES", "run once for each index, such as 1-10 or 1-100%4"},
    {"after", 0, "JOB,...", "start only when these jobs have succeeded"},
    recent({"dependency", 'd', "KIND:JOB,...",
            "as in Slurm: afterok, afterany, afternotok, aftercorr, after, singleton"}),
    {"hold", 0, "", "wait for 'berth release'"},
    {"requeue", 0, "", "run it again if its node dies"},
    recent(
        {"snapshot", 0, "", "run the project's files as they are now, whatever is edited later"}),
    recent({"retry", 0, "N", "run it again if it fails, up to N times"}),
    recent({"retry-on", 0, "CODE,...", "retry only for these exit codes"}),
    recent({"continue", 0, "N", "run it again at its time limit, up to N times"}),
    recent(
        {"signal", 0, "SIGNAL[@TIME]", "warn it that long before its time limit (default: 60s)"}),
    recent({"service", 0, "", "run it again whenever it ends, until it is cancelled"}),
    recent({"health-check", 0, "COMMAND",
            "restart the service when this command or URL keeps failing"}),
    recent({"health-interval", 0, "DURATION", "between those checks (default: 10s)"}),
    recent({"health-start", 0, "DURATION", "how long they may fail at first (default: 10m)"}),
    recent({"if-hung", 0, "ACTION", "report or restart, if it is deadlocked on its GPUs"}),
    recent({"notify", 0, "TARGET",
            "tell this mail address, webhook URL or @FILE how it goes; or none"}),
    {"any-architecture", 0, "", "it may be a guest on idle nodes of another architecture"},
    {"dialect", 0, "NAME", "read the script as slurm, pbs or lsf (default: detect)"},
});
constexpr auto kChangeOptions = std::to_array<Option>({
    {"time", 't', "DURATION", "time limit"},
    {"gpus", 'g', "[MODEL:]N", "GPUs on each node"},
    {"cpus", 'c', "N", "CPUs, all on one node"},
    {"mem", 'm', "SIZE", "memory on each node"},
    recent({"gpu-share", 0, "SHARE", "part of each GPU: 6G, 0.25, or 1 for all of it"}),
    kTmpOption,
    kLicenseOption,
    kResourceOption,
    {"nodes", 0, "N", "nodes, each like those asked for"},
    {"account", 'A', "NAME", "the account or project"},
    {"qos", 0, "NAME", "the quality of service"},
    {"nice", 0, "POINTS", "give up this much priority; an operator may give less than 0"},
});

void interpret(const Script& script, const Origin& origin, Draft& draft) {
    JobSpec& spec = draft.spec;
    spec.name = base_name(script.command.empty() ? script.label() : script.arguments.at(0));
    spec.resources.chunks = {Chunk{}};
    spec.streams.kept_by_berth = true;
    spec.stopping = {.on_cancel = {SIGTERM}, .on_time_limit = {SIGTERM}};
    draft.payload.environment = inherited_environment(origin);
    // So that `berth run` shows what Python prints when it prints it.
    draft.payload.environment.emplace("PYTHONUNBUFFERED", "1");
}

// "2" or "a100:2".
std::pair<std::string, int> parse_model_and_count(std::string_view text) {
    const auto [model, count, has_model] = cut(text, ':');
    return {std::string(has_model ? model : ""), parse_count(has_model ? count : model)};
}

Mib parse_memory(std::string_view text) {
    if (all_digits(text) && text != "0") {
        fail(Code::bad_value, in_quotes(text) + " has no unit",
             formatted("write {0}G or {0}M", text));
    }
    return parse_size(text, SizeUnit::mib);
}

NamedResources read_named(const Settings& options) {
    using Scope = NamedResource::Scope;
    NamedResources named;
    for (const auto& [option, scope] :
         {std::pair("license", Scope::license), {"resource", Scope::host}}) {
        options.each(option, [&named, of = scope](std::string_view list, const Setting&) {
            std::ranges::move(parse_amounts(list, of), std::back_inserter(named));
        });
    }
    options.each("tmp", [&](std::string_view size, const Setting&) {
        parse_memory(size);
        named.push_back({.name = kScratch, .amount = std::string(size)});
    });
    return named;
}

NewSize read_size(const Settings& options) {
    NewSize size{
        .nodes = options.knows("nodes") ? options.read("nodes", parse_positive) : std::nullopt,
        .cpus = options.read("cpus", parse_positive),
        .memory = options.read("mem", parse_memory),
        .gpu_share = options.read("gpu-share", parse_gpu_share),
        .named = read_named(options)};
    if (const auto gpus = options.read("gpus", parse_model_and_count)) {
        size.gpu_model = gpus->first;
        size.gpus = gpus->second;
    }
    if (size.gpu_share && size.gpus == 0)
        fail(Code::conflict, "--gpu-share asks for part of a GPU, and --gpus 0 for none",
             "keep only one of them");
    return size;
}

Dependency parse_after(std::string_view text) {
    Dependency dependency;
    for (const auto& item : items(text)) {
        const auto job = JobRef::parse(item);
        if (!job)
            fail(Code::bad_value, in_quotes(item) + " is not a job id", "give a number such as 12");
        dependency.operands.push_back(Dependency::of({.job = *job}));
    }
    return dependency;
}

// The job waits for the last --after, and for every --dependency.
Dependency read_dependency(const Settings& options) {
    Dependency all = options.read("after", parse_after).value_or(Dependency{});
    options.each("dependency", [&](std::string_view text, const Setting&) {
        Dependency more = slurm::parse_dependency(text);
        if (all.empty()) {
            all = std::move(more);
        } else if (all.junction == Junction::all && more.junction == Junction::all) {
            std::ranges::move(more.operands, std::back_inserter(all.operands));
        } else if (!more.empty()) {
            all = {.junction = Junction::all, .operands = {std::move(all), std::move(more)}};
        }
    });
    return all;
}

// Without one of these codes, the name is read as the script's own scheduler would read it.
void set_output(JobSpec& spec, const std::string& name) {
    const auto has_code = [&](const char* code) { return contains(name, code); };
    const bool names_task = std::ranges::any_of(std::array{"%j", "%a"}, has_code);
    const bool has_codes = spec.dialect != Dialect::slurm &&
                           (names_task || std::ranges::any_of(std::array{"%A", "%x"}, has_code));
    const bool lacks_index = has_codes && !names_task && !spec.array.empty();

    const std::string folder =
        has_codes ? replaced(spec.submit_folder, "%", "%%") : spec.submit_folder;
    spec.streams = {.input = spec.streams.input,
                    .output = resolve_path(folder, name) + (lacks_index ? ".%a" : ""),
                    .joined = true,
                    .has_slurm_codes = has_codes};
}

}  // namespace

const Conventions& conventions() {
    static constexpr Grammar kGrammar{.command = "berth"};
    static constexpr Conventions kConventions{
        .dialect = Dialect::berth,
        .grammar = kGrammar,
        .syntax = [](const Settings&, const Origin&) { return DirectiveSyntax{}; },
        .interpret = interpret,
    };
    return kConventions;
}

std::span<const Option> job_options() { return kJobOptions; }
std::span<const Option> session_options() { return job_options().first(kSessionOptionCount); }

std::span<const Option> change_options() { return kChangeOptions; }

JobChange job_change(const Settings& options, const std::function<JobView()>& find_job) {
    JobChange change{.time_limit = options.read("time", parse_duration),
                     .account = options.text("account"),
                     .qos = options.text("qos"),
                     .nice = options.read("nice", parse_signed)};
    if (options.last_of(
            {"gpus", "gpu-share", "cpus", "mem", "nodes", "tmp", "license", "resource"}) == nullptr)
        return change;

    const NewSize size = read_size(options);
    change.resources = resized(asked_of(*find_job().submission).resources, size);
    return change;
}

void apply_overrides(const Settings& options, Draft& draft) {
    JobSpec& spec = draft.spec;
    // A refusal about something overridden is no longer the script's fault.
    const auto replace = [&](std::string_view name, Code refusal, const auto& apply) {
        options.each(name, [&](std::string_view value, const Setting&) {
            apply(value);
            draft.blame.erase(refusal);
        });
    };

    const NewSize size = read_size(options);
    spec.resources = resized(std::move(spec.resources), size);
    for (const NamedResource& resource : size.named) draft.named_places.erase(resource.name);
    for (const auto& [name, refusal] : {std::pair("cpus", Code::short_of_cpus),
                                        {"gpus", Code::short_of_gpus},
                                        {"gpu-share", Code::short_of_gpus},
                                        {"license", Code::bad_license},
                                        {"tmp", Code::short_of_scratch},
                                        {"resource", Code::bad_resource},
                                        {"mem", Code::short_of_memory}})
        replace(name, refusal, [](auto) {});
    replace("qos", Code::bad_qos, [&](auto text) { spec.qos = text; });
    replace("reservation", Code::bad_reservation, [&](auto text) { spec.reservation = text; });
    replace("time", Code::over_time_limit,
            [&](auto text) { spec.time_limit = parse_duration(text); });
    replace("queue", Code::unknown_queue, [&](auto text) { spec.queue = text; });
    replace("account", Code::unknown_account, [&](auto text) { spec.account = text; });

    spec.name = options.text("name").value_or(spec.name);
    check_bounds(spec.resources);
    if (options.has_if_known("requeue")) spec.requeue = true;
    apply_features(options, draft);
    if (options.grammar().options.size() == kSessionOptionCount) return;

    if (options.last_of({"after", "dependency"}) != nullptr) {
        spec.dependency = read_dependency(options);
        draft.blame.erase(Code::bad_dependency);
    }
    options.each("array", [&](std::string_view text, const Setting&) { set_array(spec, text); });
    spec.any_architecture = spec.any_architecture || options.has("any-architecture");
    if (options.has("build")) spec.purpose = Purpose::build;
    spec.hold = spec.hold || options.has("hold");
    if (const auto output = options.text("output")) set_output(spec, *output);
}

Runtime runtime(const Launch& launch) {
    const JobSpec& spec = launch.view.spec();
    const Job& job = launch.view.job;
    const std::string id = job.ref().text();
    // Tasks must not overwrite each other's output.
    const std::string suffix = job.tasks.empty() || spec.streams.output.starts_with("/dev/")
                                   ? ""
                                   : formatted(".{}", job.tasks.first());
    return {.folder = spec.program.folder,
            .output = {spec.streams.output + suffix, id + ".out"},
            .error = {spec.streams.error.empty() ? "" : spec.streams.error + suffix, id + ".err"}};
}

}  // namespace berth::native

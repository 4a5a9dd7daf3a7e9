// Every parser of what people write, of files, and of what other schedulers print.
#include <sys/mman.h>

#include <array>

#include "base/format.h"
#include "client/checks/binary.h"
#include "client/checks/check.h"
#include "client/checks/mpi_use.h"
#include "client/checks/shell_reader.h"
#include "client/checks/syntax.h"
#include "client/remote/exit_records.h"
#include "client/remote/lsf.h"
#include "client/remote/pbs.h"
#include "client/remote/slurm.h"
#include "config/site/site_file.h"
#include "controller/admission/admission.h"
#include "controller/core/submit_hook.h"
#include "dialects/common/containers.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/lsf/lsf.h"
#include "dialects/lsf/status.h"
#include "dialects/native/native.h"
#include "dialects/pbs/pbs.h"
#include "dialects/pbs/status.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/control.h"
#include "dialects/slurm/status/nodes.h"
#include "dialects/slurm/status/queue.h"
#include "dialects/slurm/step.h"
#include "dialects/translate/srun_function.h"
#include "dialects/translate/translate.h"
#include "model/emulation.h"
#include "os/environment.h"
#include "os/fd.h"
#include "os/files.h"
#include "protocol/codec/codec.h"
#include "replay/trace.h"
#include "steps/pmi/pmi_server.h"
#include "targets.h"

namespace berth::fuzz {
namespace {

constexpr std::array kDialects{Dialect::slurm, Dialect::pbs, Dialect::lsf};

Origin origin() {
    return {.host = "login",
            .folder = "/nowhere/work",
            .home = "/nowhere",
            .environment = {{"PATH", "/nowhere/bin"}, {"HOME", "/nowhere"}},
            .now = kNow};
}

JobView view_of(const JobSpec& spec) {
    return {.job = {.id = 1, .submission = 1, .tasks = spec.array},
            .submission = std::make_shared<Submission>(Submission{.id = 1, .spec = spec})};
}

// File patterns are read only when the job starts.
void start(const Draft& draft) {
    Launch launch{view_of(draft.spec), draft.payload};
    launch.view.job.attempt.allocation = {{.node = "n1", .cpus = 1}};
    render_runtime(launch, {});
}

// The amounts of a site's own resources are read only on admission.
void admit_at_full_site(const Draft& draft) {
    static const Site site = parse_site(R"(
        gpus = { shards = 8, mps = true, lsf_gmem = true, pbs_resource = "gpu_share" }
        licenses = { matlab = 4 }
        [[nodes]]
        names = "n1"
        gpus = { model = "a100", count = 2, memory = "40G", slices = ["3g.20gb"], sliced = 1 }
        resources = { tmp = "1T", fpga = 2 }
        [[queues]]
        name = "main"
        default_cpus_per_gpu = 8
        default_memory_per_gpu = "16G")",
                                        "site.toml", "head");
    const DeclaredNode& declared = site.nodes.front();
    const Node node{
        .name = declared.name,
        .hardware = {.cpus = 16,
                     .memory = 65536,
                     .gpus = emulated_gpus(declared.name, declared.gpus.value_or(DeclaredGpus{}))},
        .counts = declared.counts};
    Submission submission{.spec = draft.spec};
    may_refuse([&] { admission::admit(submission, site, {node}, {}); });
}

void submit_with(const Strings& words) {
    may_refuse([&] {
        static const Grammar kRun{.command = "berth run", .options = native::job_options()};
        Draft draft = draft_job(Dialect::berth, Script::from_words({"true"}), origin());
        native::apply_overrides(parse_command_line(kRun, words).settings, draft);
        admit_at_full_site(draft);
    });
    for (const Dialect dialect : kDialects) {
        may_refuse([&] {
            const CommandLine line = parse_command_line(conventions_of(dialect).grammar, words);
            const Draft draft =
                draft_job(dialect, Script::from_shell_line("true"), line.settings, origin());
            start(draft);
            admit_at_full_site(draft);
        });
    }
}

void list_with(const Strings& words, const std::vector<JobView>& jobs) {
    const Viewpoint from{.now = kNow, .group_name = [](gid_t) { return "users"; }};
    const auto parsed = [&](const Grammar& grammar, const auto& use) {
        may_refuse([&] { use(parse_command_line(grammar, words)); });
    };
    parsed(slurm::kSqueue, [&](const CommandLine& line) {
        slurm::squeue_filter(line, "me", kNow);
        slurm::QueueListing listing(line.settings, from);
        listing.add({jobs});
        listing.text();
        slurm::step_listing({}, line.settings, from);
    });
    parsed(slurm::kSacct, [&](const CommandLine& line) {
        slurm::sacct_filter(line, from);
        slurm::sacct_listing(slurm::sacct_selection(jobs, line.settings, from), line.settings,
                             from);
    });
    parsed(slurm::kSinfo, [&](const CommandLine& line) {
        slurm::sinfo_listing({.nodes = {{.node = {"n1"}, .queues = {"q"}}}, .queues = {{"q"}}},
                             line.settings, from);
    });
    parsed(slurm::kSreport, [&](const CommandLine& line) {
        slurm::sreport_listing({}, {.charges = {{.user = "ada", .cpu_hours = 1}}}, line, kNow);
    });
    parsed(pbs::kQselect,
           [&](const CommandLine& line) { pbs::qselect_listing(jobs, line.settings, "s", kNow); });
    parsed(lsf::kBhist, [&](const CommandLine& line) { lsf::bhist_filter(line, "me", from); });
    parsed(lsf::kBjobs, [&](const CommandLine& line) {
        lsf::bjobs_filter(line, "me", kNow);
        lsf::bjobs_listing(lsf::bjobs_selection(jobs, line.settings, "c"), line.settings, from);
    });
}

void control_with(const Strings& words, const JobView& job) {
    const auto settings = [&](const Grammar& grammar) {
        return parse_command_line(grammar, words).settings;
    };
    may_refuse([&] { slurm::scancel_request(parse_command_line(slurm::kScancel, words), "me"); });
    may_refuse([&] { slurm::reboot_request(words); });
    may_refuse([&] { slurm::job_change(slurm::parse_assignments(words), job, origin()); });
    may_refuse([&] { pbs::job_change(settings(pbs::kQsub), job, origin()); });
    may_refuse([&] { lsf::job_change(settings(lsf::kBmod), job, origin()); });
    may_refuse([&] { slurm::check_step_options(settings(slurm::kSrun)); });
    may_refuse([&] { slurm::allocation_for(settings(slurm::kSalloc)); });
}

}  // namespace

void directives(std::string_view bytes) {
    const Script script = Script::from_bytes("job.sh", bytes);
    const Draft draft = draft_job(detect_dialect(script), script, origin());
    start(draft);
    admit_at_full_site(draft);
    for (const Dialect to : kDialects)
        may_refuse([&] { translate(script, origin(), draft, {.dialect = to}); });
    for (const auto& image : translation::images_in_srun_calls(script.text, "/"))
        image_source_file(image);
}

void save_request(std::string_view bytes) {
    const Script script = Script::from_bytes("job.sh", bytes);
    const Draft draft = draft_job(detect_dialect(script), script, origin());
    write_file(formatted("{}/seed-{:x}", own_variable("HOME"), stable_hash(bytes)),
               encode(Request(SubmitRequest{"key", draft.spec})));
}

// A word on each line.
void options(std::string_view bytes) {
    const Strings words = items(cut(bytes, '\0').before, "\n");
    static const JobView job =
        view_of(draft_job(Dialect::slurm, Script::from_shell_line("true"), origin()).spec);
    submit_with(words);
    list_with(words, {job});
    control_with(words, job);
    may_refuse([&] { controller::parse_amendment(bytes, job.spec().resources); });
}

void shell(std::string_view bytes) {
    checks::read_shell(bytes);
    checks::finding_from_bash(bytes, 2);
    checks::uses_mpi({std::string(bytes)}, "/nowhere", origin().environment);
    const Script script = Script::from_bytes("job.sh", bytes);
    const Origin from = origin();
    Draft draft = draft_job(Dialect::berth, script, from);
    const checks::Checker checker(script, from, draft);
    checker.findings({draft.spec, {{.nodes = {"n1"}, .platform = {"aarch64"}}}}, "me");
}

void headers(std::string_view bytes) {
    const Fd file(memfd_create("input", 0));
    write_all(file.get(), bytes);
    const std::string path = formatted("/proc/self/fd/{}", file.get());
    checks::read_elf(path);
    checks::needed_libraries(path);
    checks::image_architecture(path);
}

void traces(std::string_view bytes) { replay::parse_trace(bytes); }

void sites(std::string_view bytes) { parse_site(bytes, "site.toml", "head"); }

void multi_prog(std::string_view bytes) {
    slurm::commands_by_rank(slurm::parse_task_commands(bytes), 8, {"more"});
}

// What one task of a step writes to its PMI socket.
void pmi(std::string_view bytes) {
    const MpiLayout layout{.name = "step", .nodes = {{"n1", {0}}}};
    steps::PmiServer server(layout, [](const steps::MpiNote&) {}, [](const steps::Aborted&) {});
    Environment variables;
    const Fd task = server.open_for(0, variables);
    write_all(task.get(), bytes.substr(0, kLargestRead));

    steps::Poller poller;
    server.watch(poller);
    poller.wake_by(Deadline(Millis{0}));
    poller.wait();
}

void listings(std::string_view bytes) {
    const std::string text(bytes);
    may_refuse([&] { remote::slurm_text::queued_jobs(text, "|"); });
    may_refuse([&] { remote::slurm_text::accounted_jobs(text, "|", true); });
    may_refuse([&] { remote::pbs_text::jobs_in(text); });
    may_refuse([&] { remote::lsf_text::jobs_in(text, true); });
    may_refuse(
        [&] { remote::recorded_jobs(text, {.id = 1, .spec = {.array = IndexSet::of({1, 2})}}); });
    may_refuse([&] { remote::recording_script(text, "/records", {}); });
    may_refuse([&] { remote::lsf_text::cluster_in({text, text, text, text}); });
    may_refuse([&] {
        remote::Import import = remote::pbs_text::import_from(text, text, text);
        remote::site_file_from(import);
    });
    remote::Import import = remote::slurm_text::import_settings(text, false);
    remote::slurm_text::add_qos(text, import);
    remote::slurm_text::add_accounts(text, import);
    remote::site_file_from(import);
}

void slurm_conf(std::string_view bytes) {
    const Fd file(memfd_create("input", 0));
    write_all(file.get(), bytes);
    remote::Import import = remote::import_slurm_conf(formatted("/proc/self/fd/{}", file.get()));
    remote::site_file_from(import);
}

}  // namespace berth::fuzz

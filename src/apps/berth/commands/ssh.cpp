// berth ssh and ssh-config.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>

#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/console.h"
#include "apps/berth/running_job.h"
#include "apps/berth/session.h"
#include "apps/berth/steps.h"
#include "apps/berth/submission.h"
#include "base/format.h"
#include "base/paths.h"
#include "client/operations/drafting.h"
#include "client/operations/jobs.h"
#include "client/operations/remote_submission.h"
#include "client/operations/select_cluster.h"
#include "client/ssh/server.h"
#include "client/views/wording.h"
#include "dialects/common/remote.h"
#include "dialects/native/native.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/process.h"

namespace berth::cli {
namespace {

constexpr Option kStartFolder{"chdir", 0, "FOLDER", "with --start, the new job's folder"};
constexpr std::array kSshOptions{
    Option{"start", 0, "", "if you have no unfinished job named JOB, start one with these options"},
    kStartFolder,
    kNode,
    Option{"stdio", 0, "", "be ssh's ProxyCommand: carry one connection into the job"},
    Option{"host", 0, "", "with --stdio, JOB is a host name such as 12.berth"},
    Option{"any-key", 0, "", "with --stdio, accept any key, since the caller has logged in here"},
    kOnSite,
    kHelp};
constexpr std::array kSshConfigOptions{
    Option{"start", 0, "NAME", "an entry that starts a job of this name, with these options"},
    kStartFolder,
    Option{"via", 0, "HOST", "for a machine without berth, whose ssh reaches this one as HOST"},
    Option{"label", 0, "WORD", "in the host names (default: berth, or berth-SITE)"},
    kNode,
    kOnSite,
    kHelp};

bool describes_new_job(const Setting& setting) {
    const std::string_view name = setting.option->name;
    return name == "chdir" ||
           std::ranges::count(native::session_options(), name, &Option::name) > 0;
}

void check_new_job_options(const Settings& settings) {
    if (settings.has("name"))
        fail(Code::usage, "--name is not needed here", "give the job's name with --start");
    for (const Setting& setting : settings.all()) {
        if (!describes_new_job(setting) || settings.has("start")) continue;
        fail(Code::usage, formatted("--{} is for a new job", setting.option->name),
             "add --start, or leave it out");
    }
}

void check_new_job_name(const std::string& name) {
    if (JobRef::parse(name))
        fail(Code::usage, formatted("--start needs a job's name, and {} is an id", in_quotes(name)),
             "choose a name such as dev");
}

// A job that does nothing until it is cancelled or reaches its time limit.
JobRef submit_idle_job(Cluster& cluster, Settings settings, const std::string& name) {
    settings.add("name", name);
    if (const auto folder = settings.text("chdir"); folder && chdir(folder->c_str()) != 0)
        fail_errno("start in the folder", *folder);

    const Script script = Script::from_words({"sleep", "3650d"});
    auto* slurm = as_slurm(cluster, "ssh");
    const Receipt receipt =
        slurm != nullptr
            ? operations::submit_remote(*slurm, settings, script, stderr_observer(script))
            : submit_draft(dynamic_cast<BerthCluster&>(cluster),
                           operations::draft_for_berth(settings, script, LsfHabits{}), script);
    print_error(
        formatted("berth: queued job {0}; it lasts until its time limit, or until: "
                  "berth cancel {0}{1}\n",
                  receipt.id, cluster.site_option()));
    return {.id = receipt.id};
}

// An editor opens several connections at once, so the lock makes them share one job. Where the file
// system has no locks, each goes ahead.
JobRef find_or_start(Cluster& cluster, const Settings& settings, const std::string& name) {
    check_new_job_name(name);
    make_folders(own_state_folder());
    const Fd lock = Fd::open(own_state_folder() + "/ssh-start.lock", O_RDWR | O_CREAT);
    flock(lock.get(), LOCK_EX);

    const auto job = operations::unfinished_job_named(cluster, name);
    if (!job) return submit_idle_job(cluster, settings, name);
    if (operations::find_job(cluster, *job).front().job.state != JobState::stopping) return *job;

    // The job has just been cancelled or requeued.
    const bool has_ended = await_running(cluster, *job).job.finished();
    return has_ended ? submit_idle_job(cluster, settings, name) : *job;
}

// ssh has put the host name in lower case, so the job's name may have capitals.
std::string job_in_host_name(Cluster& cluster, const Settings& settings, const std::string& host) {
    std::string wanted = host.substr(0, host.rfind('.'));
    if (JobRef::parse(wanted) || operations::unfinished_job_named(cluster, wanted)) return wanted;

    const Strings users{proxy_into_jobs(cluster, settings).user};
    for (const JobView& view : cluster.list({.users = users}).jobs) {
        if (lower(view.spec().name) == wanted) return view.spec().name;
    }
    return wanted;
}

JobView running_job(Cluster& cluster, const CommandLine& line) {
    const Settings& settings = line.settings;
    const std::string& operand = line.operands.front();
    const std::string text =
        settings.has("host") ? job_in_host_name(cluster, settings, operand) : operand;
    const JobRef job = settings.has("start") ? find_or_start(cluster, settings, text)
                                             : operations::resolve_job(cluster, text);

    JobView view = await_running(cluster, require_own_unfinished(cluster, job).job.ref());
    if (view.job.finished()) {
        fail(error_about(job, Code::job_finished, describe_ending(view),
                         formatted("see: berth why {}{}", job.text(), cluster.site_option())));
    }
    return view;
}

// A shell that runs srun takes this process's place. It keeps ssh's parting SIGHUP from srun, which
// would report a cancelled step. Slurm's variables of a job around this command would resize the
// step, and without --unbuffered Slurm would hold output back until a line's end.
[[noreturn]] void serve_in_slurm_step(remote::ForeignCluster& slurm, const JobView& view,
                                      std::size_t part, const std::string& script) {
    const Strings options{"--nodelist=" + view.job.attempt.allocation.at(part).node,
                          "--chdir=" + view.spec().program.folder,
                          "--job-name=berth-ssh",
                          "--export=ALL",
                          "--mpi=none",
                          "--unbuffered",
                          "--quiet"};
    const Strings srun =
        slurm.driver().session({.words = ssh::server_command()}, options, view.job.id);
    const std::string code = R"(for name in "${!SLURM_@}" "${!SRUN_@}"; do
  case $name in SLURM_CONF* | SLURM_CLUSTERS | SLURM_JWT) ;; *) unset "$name" ;; esac
done
trap : HUP
)" + shell_command(srun);
    slurm.shell().become(code, false, false, {{ssh::kServerScriptVariable, script}});
}

int serve_in_step(BerthCluster& cluster, const JobView& view, std::size_t part,
                  const std::string& script) {
    steps::JobConnection job_connection = enter_job(cluster, view.job.ref());
    Environment environment = job_connection.facts().environment;
    environment[ssh::kServerScriptVariable] = script;
    Program program = job_connection.view().spec().program;
    program.arguments = ssh::server_command();
    program.folder = variable(environment, "PWD");

    StepPlan plan = plan_remote({part}, program, environment);
    NodeWork& work = plan.nodes.front();
    work.tasks.front().takes_input = true;
    work.serves_ssh = true;
    const int code = steps::run_step(job_connection, plan, {}).status.shell_code();

    if (job_connection.ending())
        print_error(formatted("berth: job {} has ended\n", view.job.ref().text()));
    return code;
}

int carry_connection(Cluster& cluster, const JobView& view, const Settings& settings) {
    auto* slurm = as_slurm(cluster, "ssh");
    const std::size_t part = part_chosen_in(view, settings);
    const std::string script =
        ssh::server_script(ssh::Keys(), {.accepts_any_key = settings.has("any-key"),
                                         .is_beside_slurm_script = slurm != nullptr && part == 0});

    if (slurm != nullptr) serve_in_slurm_step(*slurm, view, part, script);
    return serve_in_step(dynamic_cast<BerthCluster&>(cluster), view, part, script);
}

// One word is a line for the shell, as it is to ssh. Several words reach the program as they are.
[[noreturn]] void become_ssh(Strings words, const Strings& command) {
    const bool wants_terminal = has_terminal() && (command.empty() || isatty(STDOUT_FILENO) == 1);
    words.insert(words.end(), {wants_terminal ? "-t" : "-T", "-o", "LogLevel ERROR", "--", "job"});
    if (!command.empty())
        words.push_back(command.size() == 1 ? command.front() : shell_command(command));

    const int reason = execute(words.front(), words, own_environment());
    fail(Code::system, "cannot run ssh: " + errno_text(reason),
         "install OpenSSH's client, or use: berth shell JOB");
}

int ssh_command(const CommandLine& line) {
    const Settings& settings = line.settings;
    const bool is_proxy = settings.has("stdio");
    require_operands(line, 1, is_proxy ? 1 : std::numeric_limits<std::size_t>::max());
    check_new_job_options(settings);
    if (!is_proxy && (settings.has("host") || settings.has("any-key")))
        fail(Code::usage, "--host and --any-key go with --stdio", "leave them out");
    if (is_proxy && has_terminal())
        fail(Code::usage, "--stdio is for ssh's ProxyCommand, and not for a terminal",
             "leave it out, or see: berth ssh-config --help");

    if (settings.has("start") && operations::site_name(settings).empty())
        ensure_cluster(Home::from_environment(), Settings(kShellCommand.grammar));
    const auto cluster = open_cluster(settings);
    as_slurm(*cluster, "ssh");
    const JobView view = running_job(*cluster, line);
    if (is_proxy) return carry_connection(*cluster, view, settings);

    part_chosen_in(view, settings);  // so that a wrong --node is not reported through ssh
    become_ssh(ssh_into(*cluster, view.job.ref(), settings),
               {line.operands.begin() + 1, line.operands.end()});
}

// "berth", or "berth-hpc" for the site hpc or the file hpc.toml.
std::string default_label(Cluster& cluster) {
    auto* slurm = as_slurm(cluster, "ssh");
    if (slurm == nullptr) return "berth";

    std::string site(cut(lower(base_name(slurm->site().route.name)), '.').before);
    std::ranges::replace_if(site, [](char c) { return !is_letter(c) && !is_digit(c); }, '-');
    return "berth-" + site;
}

// The options are read now, so that a mistake does not wait for the first connection.
void add_start_words(const Settings& settings, const std::string& name, Strings& words) {
    ssh::require_plain_name(name, "part of a host name");
    check_new_job_name(name);
    operations::draft_for_berth(settings, Script::from_words({"true"}), LsfHabits{});
    const std::string folder = real_path(settings.text("chdir").value_or("."));
    if (!is_folder(folder))
        fail(Code::bad_value, in_quotes(settings.text("chdir").value_or(".")) + " is not a folder",
             "check --chdir");

    words.insert(words.end(), {"--start", "--chdir", folder});
    for (const Setting& setting : settings.all()) {
        if (!describes_new_job(setting) || setting.option->name == "chdir") continue;
        words.push_back(formatted("--{}", setting.option->name));
        if (setting.option->takes_value()) words.push_back(setting.value);
    }
    words.push_back(name);
}

int ssh_config_command(const CommandLine& line) {
    const Settings& settings = line.settings;
    require_operands(line, 0, 0);
    check_new_job_options(settings);
    const auto cluster = open_cluster(settings);
    const std::string label = settings.text("label").value_or(default_label(*cluster));
    ssh::require_plain_name(label, "part of a host name");
    if (contains(label, "."))
        fail(Code::bad_value, "--label cannot have a dot", "use a dash in its place");

    const auto login = settings.text("via");
    ssh::Proxy proxy = proxy_into_jobs(*cluster, settings);
    if (login) {
        ssh::require_plain_name(*login, "the host for --via");
        proxy.words.emplace_back("--any-key");
    }

    // ssh takes the first entry that fits, so an entry that starts a job must not fit the other.
    std::string pattern = "*." + label;
    std::string purpose = formatted("Reaches a job by id or by name: ssh 12.{}", label);
    if (const auto name = settings.text("start")) {
        add_start_words(settings, *name, proxy.words);
        pattern = formatted("{}-{}", label, *name);
        purpose = formatted("Reaches the job {}, and starts it if need be: ssh {}", *name, pattern);
    } else {
        proxy.words.emplace_back("--host");
        proxy.takes_host_name = true;
    }

    const ssh::Keys keys;
    const ssh::HostSettings entry =
        login ? ssh::settings_via(*login, proxy, keys) : ssh::settings_here(proxy, keys);
    print(formatted("\n# From berth ssh-config. {}\n{}", purpose, ssh::host_entry(pattern, entry)));
    return 0;
}

}  // namespace

const Command kSshCommand{
    "ssh",
    {.command = "berth ssh",
     .operands = "JOB [-- COMMAND [ARGUMENT...]]",
     .summary = "Log in to a job of yours with OpenSSH, or run a command there.\n"
                "JOB is an id or a name, and a pending job is waited for. The session has the\n"
                "job's GPUs, variables and folder. It needs no open port, and no key of yours.",
     .options = native::session_options(),
     .shared_options = kSshOptions,
     .examples = "berth ssh 12\nberth ssh train -- nvidia-smi\n"
                 "berth ssh --start dev --gpus 1 --time 4h"},
    ssh_command};

const Command kSshConfigCommand{
    "ssh-config",
    {.command = "berth ssh-config",
     .summary = "Print an entry with which ssh, scp, rsync and editors reach your jobs.\n"
                "Add it to ~/.ssh/config. A job is then the host 12.berth, or NAME.berth.",
     .options = native::session_options(),
     .shared_options = kSshConfigOptions,
     .examples = "berth ssh-config >> ~/.ssh/config\n"
                 "berth ssh-config --start dev --gpus 1 --time 4h >> ~/.ssh/config\n"
                 "ssh login berth ssh-config --via login >> ~/.ssh/config"},
    ssh_config_command};

}  // namespace berth::cli

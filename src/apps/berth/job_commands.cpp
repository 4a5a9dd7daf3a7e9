// berth run, submit and inspect.
#include "apps/berth/commands.h"
#include "apps/berth/console.h"
#include "apps/berth/follow.h"
#include "apps/berth/foreign/commands.h"
#include "client/views/json.h"
#include "client/operations/select_cluster.h"
#include "apps/berth/submission.h"
#include "base/format.h"
#include "client/remote/cluster.h"
#include "dialects/native/native.h"
#include "os/files.h"

namespace berth {
namespace {

void remark_on_late_option(const Settings& options, const Script& script) {
    for (const auto& argument : script.arguments) {
        if (!argument.starts_with("--") || !options.knows(cut(argument, '=').before.substr(2)))
            continue;
        return remark(in_quotes(argument) +
                      " is passed to the script; berth's options go before it");
    }
}

// The script is read before any cluster is started, so that a mistake in it starts nothing.
class Submitter {
public:
    explicit Submitter(const CommandLine& line)
        : options_(line.settings),
          script_(script_for_berth(line)),
          draft_(draft_for_berth(options_, script_, LsfHabits{})),
          foreign_(foreign_cluster(options_)) {
        if (!line.separated) remark_on_late_option(options_, script_);
        if (foreign_) return;
        const Home home = Home::from_environment();
        ensure_cluster(home, options_);
        own_ = local_cluster(home);
        if (contains(script_.text, "#BSUB"))
            draft_ = draft_for_berth(options_, script_, own_->describe().lsf);
    }

    Cluster& cluster() const {
        if (foreign_) return *foreign_;
        return *own_;
    }
    Receipt submit() const {
        return foreign_ ? submit_abroad(*foreign_, options_, script_)
                        : submit_draft(*own_, draft_, script_);
    }

private:
    const Settings& options_;
    Script script_;
    Draft draft_;
    std::unique_ptr<remote::ForeignCluster> foreign_;
    std::unique_ptr<BerthCluster> own_;
};

std::string describe_request(const Draft& draft, const Script& script) {
    const JobSpec& spec = draft.spec;
    const bool limited = spec.time_limit.value_or(Seconds{0}) > Seconds{0};
    const std::string throttle =
        spec.array_limit > 0 ? formatted(", {} at a time", spec.array_limit) : "";
    Table table;
    table.add_field("dialect", std::string(name_of(spec.dialect)));
    table.add_field("name", spec.name);
    table.add_field("queue", spec.queue);
    table.add_field("account", spec.account);
    table.add_field("resources", describe(spec.resources));
    table.add_field("tasks",
                    spec.resources.tasks() > 1 ? std::to_string(spec.resources.tasks()) : "");
    table.add_field("time limit",
                    limited ? format_duration(spec.time_limit.value_or(Seconds{0})) : "");
    table.add_field("array", spec.array.empty() ? "" : spec.array.text() + throttle);
    table.add_field("not before", spec.not_before ? format_iso_time(*spec.not_before) : "");
    table.add_field("held", spec.hold ? "yes" : "");
    table.add_field("starts in", spec.program.folder);
    table.add_field(spec.streams.joined ? "output" : "stdout", spec.streams.output);
    table.add_field("stderr", spec.streams.joined ? "" : spec.streams.error);
    const std::string findings = render_findings(draft.findings, script.label(), output_palette());
    return table.render(output_palette()) + (findings.empty() ? "" : "\n" + findings);
}

}  // namespace

int run_command(const CommandLine& line) {
    const Submitter submitter(line);
    const Fd interrupts = catch_interrupts();
    return follow_job(submitter.cluster(), {.id = submitter.submit().id}, interrupts);
}

int submit_command(const CommandLine& line) {
    const Submitter submitter(line);
    const Receipt receipt = submitter.submit();
    print(line.settings.has("json") ? json::receipt(receipt) : formatted("{}\n", receipt.id));
    remark(formatted("follow it with: berth logs -f {}{}", receipt.id,
                     submitter.cluster().site_option()));
    return 0;
}

int inspect_command(const CommandLine& line) {
    require_operands(line, 1, 1);
    const Script script = read_script(line.operands.front());
    const auto cluster =
        contains(script.text, "#BSUB") ? running_cluster(Home::from_environment()) : std::nullopt;
    const Draft draft =
        draft_for_berth(line.settings, script, cluster ? cluster->lsf : LsfHabits{});
    print(line.settings.has("json") ? json::inspection(draft) : describe_request(draft, script));
    return 0;
}

}  // namespace berth

// sbatch also reads #PBS and #BSUB lines, and lets them win over #SBATCH. Slurm's own reader drops
// their GPUs without a word; here the lines go through their own dialect, so nothing is lost.
#include "base/format.h"
#include "dialects/lsf/lsf.h"
#include "dialects/pbs/pbs.h"
#include "dialects/slurm/slurm.h"

namespace berth::slurm {
namespace {

// Says what a PBS or LSF request asks for as sbatch's settings.
class SettingsWriter {
public:
    SettingsWriter(Settings& settings, int line) : settings_(settings), place_{line} {}

    void adopt(const JobSpec& spec, const JobSpec& defaults) {
        set_if(spec.name != defaults.name, "job-name", spec.name);
        set_if(!spec.queue.empty(), "partition", spec.queue);
        set_if(!spec.account.empty(), "account", spec.account);
        set_if(spec.hold, "hold", "");
        set_if(!spec.streams.output.empty(), "output", file_pattern(spec.streams.output));
        set_if(!spec.streams.error.empty() && !spec.streams.joined, "error",
               file_pattern(spec.streams.error));
        if (spec.time_limit) set_if(true, "time", format_clock(*spec.time_limit));
        const std::string throttle = spec.array_limit > 0 ? formatted("%{}", spec.array_limit) : "";
        set_if(!spec.array.empty(), "array", spec.array.text() + throttle);
        adopt(spec.resources);
    }

private:
    void adopt(const Resources& resources) {
        const int tasks = std::max(resources.tasks(), 1);
        const int hosts = resources.hosts().value_or(0);
        if (resources.cpus() > 1) {
            set_if(hosts > 0, "nodes", std::to_string(hosts));
            set_if(true, "ntasks", std::to_string(tasks));
            // Rounding up could ask for more CPUs than a node has.
            const bool has_remainder =
                hosts > 0 && resources.cpus() > tasks && resources.cpus() % tasks != 0;
            const int each =
                has_remainder ? resources.cpus() / tasks : divide_up(resources.cpus(), tasks);
            set_if(each > 1, "cpus-per-task", std::to_string(each));
            if (has_remainder)
                set_if(true, "mincpus", std::to_string(divide_up(resources.cpus(), hosts)));
        }

        const std::string model = resources.gpu_model().empty() ? "" : resources.gpu_model() + ":";
        set_if(resources.gpus() > 0, "gpus", model + std::to_string(resources.gpus()));
        set_if(resources.exclusive, "exclusive", "");

        // Slurm refuses two ways of asking for memory.
        if (resources.memory() == 0 ||
            settings_.last_of({"mem", "mem-per-cpu", "mem-per-gpu"}) != nullptr)
            return;
        set_if(hosts > 0, "mem", std::to_string(resources.memory() / std::max(hosts, 1)));
        set_if(hosts == 0, "mem-per-cpu",
               std::to_string(resources.memory() / std::max(resources.cpus(), 1)));
    }

    static std::string file_pattern(std::string_view path) {
        const std::string pattern = replaced(replaced(path, "^array_index^", "%a"), "%I", "%a");
        return pattern.ends_with('/') ? pattern + "slurm-%j.out" : pattern;
    }

    void set_if(bool wanted, std::string_view option, std::string value) {
        if (wanted) settings_.add(option, std::move(value), place_);
    }

    Settings& settings_;
    Place place_;
};

}  // namespace

void adopt_foreign_directives(const Script& script, const Origin& origin, Draft& draft) {
    for (const Conventions* other : {&pbs::conventions(), &lsf::conventions()}) {
        const std::string prefix = other->dialect == Dialect::pbs ? "#PBS" : "#BSUB";
        const DirectiveCount found = count_directives(script.text, {.prefix = prefix});
        if (found.count == 0) continue;

        const Place place{found.first_line};
        const Origin bare{
            .folder = origin.folder, .home = origin.home, .now = origin.now, .lsf = origin.lsf};
        const Settings no_options(other->grammar);
        try {
            const Script named{.path = script.label(), .text = script.text};
            const JobSpec defaults =
                read_request(*other, {.path = script.label()}, no_options, bare).spec;
            SettingsWriter(draft.settings, place.line)
                .adopt(read_request(*other, named, no_options, bare).spec, defaults);
            draft.warn(
                RuleId::other_dialect, place,
                formatted("sbatch reads the {} lines too, and they win over #SBATCH", prefix),
                "to switch that off, add --ignore-pbs");
        } catch (const Failure& failure) {
            draft.warn(RuleId::other_dialect, failure.error().place,
                       formatted("the {} lines are skipped: {}", prefix, failure.what()),
                       "mend them, or add --ignore-pbs");
        }
    }
}

}  // namespace berth::slurm

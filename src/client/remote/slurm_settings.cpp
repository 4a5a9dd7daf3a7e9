#include "client/remote/slurm_settings.h"

#include <algorithm>

#include "base/format.h"
#include "client/remote/driver.h"
#include "dialects/slurm/slurm.h"

namespace berth::remote::slurm_text {

std::string ClusterSettings::take(const std::string& name) {
    taken_.insert(name);
    return all_.last({name});
}

bool ClusterSettings::counts_cores() {
    const Strings parameters = items(upper(all_.last({"selecttypeparameters"})));
    return is_among("CR_CORE", parameters) || is_among("CR_CORE_MEMORY", parameters);
}

void ClusterSettings::carry(Import& import, bool is_written_by_hand) {
    carry_keys(import);
    carry_hooks(import);
    carry_scheduling(import);
    list_the_rest(import, is_written_by_hand);
}

void ClusterSettings::carry_keys(Import& import) {
    import.name = take("clustername");
    if (const std::string wait = take("killwait"); !wait.empty())
        import.keys += formatted("kill_grace = \"{}s\"\n", count_in(wait));
    // Slurm's default is the opposite of berth's.
    import.keys += formatted("requeue = {}\n", take("jobrequeue") != "0");
    if (const std::string folder = take("tmpfs"); folder.starts_with('/') && folder != "/tmp")
        import.keys += formatted("tmp = {}\n", toml_string(folder));

    if (counts_cores()) import.keys += "cpu = \"core\"\n";
    for (const std::string& parameter : items(take("selecttypeparameters"))) {
        if (!is_among(upper(parameter),
                      {"CR_CORE", "CR_CORE_MEMORY", "CR_CPU", "CR_CPU_MEMORY", "NONE"}))
            import.left.push_back("SelectTypeParameters=" + parameter);
    }
    if (take("selecttype") == "select/linear")
        import.left.emplace_back(
            "SelectType=select/linear: here a job gets whole nodes only if it asks");

    if (const std::string size = take("maxarraysize"); !size.empty()) {
        import.add_limit({}, "max_array_size", count_in(size));
        import.left.push_back(
            formatted("that an array's indices, and not only their count, stay below {}", size));
    }
}

void ClusterSettings::carry_hooks(Import& import) {
    std::string keys;
    const auto carry_one = [&](const std::string& name, std::string_view key) {
        // Newer releases take several of each, and scontrol numbers them.
        Strings programs;
        for (const Assignment& one : all_.assignments) {
            if (cut(one.name, '[').before != name || says_nothing(one.value)) continue;
            taken_.insert(one.name);
            programs.push_back(one.value);
        }
        if (programs.empty()) return;
        if (programs.size() == 1 && programs[0].starts_with('/') &&
            programs[0].find_first_of("* ") == std::string::npos) {
            keys += formatted("{} = {}\n", key, toml_string(programs[0]));
        } else {
            import.left.push_back(
                formatted("the {} {}: a hook here is one program, by its whole path", key,
                          join(programs, ", ")));
        }
    };

    carry_one("prolog", "prolog");
    carry_one("epilog", "epilog");
    carry_one("rebootprogram", "reboot");
    // Without an interval, Slurm never runs the health check.
    if (const int interval = count_in(take("healthcheckinterval")); interval > 0) {
        carry_one("healthcheckprogram", "health_check");
        if (contains(keys, "health_check"))
            keys += formatted("health_interval = \"{}s\"\n", interval);
    }
    if (keys.empty()) return;

    constexpr int kNoTimeout = 65534;
    const int timeout = count_in(take("prologepilogtimeout"));
    const bool has_timeout = timeout > 0 && timeout < kNoTimeout;
    import.tables +=
        formatted("\n[hooks]\n{}timeout = \"{}s\"\n", keys, has_timeout ? timeout : 3600);
    import.left.push_back(formatted(
        "the hooks' SLURM_ variables: they get BERTH_JOB_ID and the like, and any exit code but 0 "
        "takes the node out{}",
        has_timeout ? "" : ". They may take an hour, and not for ever"));
}

// In Slurm, a weight that is left out is zero.
std::string ClusterSettings::weight_keys(Import& import) {
    const auto weight = [&](const std::string& factor) {
        return static_cast<double>(to_number(take("priorityweight" + factor)).value_or(0));
    };
    const double fair_share = weight("fairshare");
    const double age = weight("age");
    const double size = weight("jobsize");
    const double qos = weight("qos");
    const double greatest = std::max({fair_share, age, size, qos});
    const bool favours_small = is_among(upper(take("priorityfavorsmall")), {"YES", "1", "TRUE"});
    if (greatest == 0) {
        import.left.emplace_back("that every weight of priority is zero: berth's own are used");
        return {};
    }

    const double scale = std::min(1.0, kMaxCount / greatest);
    const auto points = [&](double amount) { return static_cast<int>(amount * scale); };
    import.qos_weight = points(qos);
    return formatted("fair_share = {}\nage = {}\nsize = {}\n", points(fair_share), points(age),
                     favours_small ? -points(size) : points(size));
}

void ClusterSettings::carry_scheduling(Import& import) {
    std::string keys;
    const std::string type = take("prioritytype");
    if (!type.empty())
        keys += formatted("order = \"{}\"\n", type.ends_with("basic") ? "arrival" : "priority");
    if (const std::string scheduler = take("schedulertype"); !scheduler.empty())
        keys += formatted("backfill = {}\n", scheduler.ends_with("backfill"));

    if (const std::string half_life = take("prioritydecayhalflife"); !half_life.empty()) {
        const Seconds time = slurm::parse_time_limit(half_life);
        if (time > Seconds{0}) {
            keys += formatted("half_life = \"{}s\"\n", time.count());
        } else {
            import.left.emplace_back("that usage never decays: here its half-life is a week");
        }
    }
    if (!type.ends_with("basic")) keys += weight_keys(import);
    if (!keys.empty()) import.tables += "\n[scheduling]\n" + keys;
}

void ClusterSettings::list_the_rest(Import& import, bool is_written_by_hand) const {
    static const Strings kBearOnJobs = items(
        "prologslurmctld epilogslurmctld taskprolog taskepilog healthcheckprogram jobsubmitplugins "
        "preemptmode preempttype defmempernode maxmempercpu maxmempernode overtimelimit "
        "accountingstorageenforce priorityweightpartition priorityweighttres priorityweightassoc "
        "priorityflags privatedata schedulerparameters disablerootjobs downnodes",
        " ");
    Strings others;
    for (const auto& [name, typed, value] : all_.assignments) {
        if (taken_.contains(name)) continue;
        if (is_among(name, kBearOnJobs)) {
            if (!says_nothing(value)) import.left.push_back(formatted("{}={}", typed, value));
        } else if (is_written_by_hand && !is_among(typed, others)) {
            others.push_back(typed);
        }
    }
    if (!others.empty())
        import.left.push_back("settings that have no counterpart: " + join(others, ", "));
}

}  // namespace berth::remote::slurm_text

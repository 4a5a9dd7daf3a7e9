#include "controller/admission/countable.h"

#include <algorithm>
#include <set>

#include "base/format.h"
#include "base/suggest.h"
#include "model/rule_id.h"
#include "model/site_resources.h"

namespace berth::admission {
namespace {

using Scope = NamedResource::Scope;

// More than any site has, and small enough to multiply by a count of tasks.
constexpr std::int64_t kMostOfOneResource = std::int64_t{1} << 40U;

void add_count(Counts& counts, const std::string& name, std::int64_t amount) {
    if (amount > 0) counts[name] = std::min(counts[name] + amount, kMostOfOneResource);
}

Strings names_of_counts(const Counts& counts) {
    Strings names;
    names.reserve(counts.size());
    for (const auto& [name, amount] : counts) names.push_back(name);
    return names;
}

Strings node_resources_of(const Site& site) {
    std::set<std::string> names;
    for (const DeclaredNode& node : site.nodes) {
        for (const auto& [name, amount] : node.counts) names.insert(name);
    }
    return {names.begin(), names.end()};
}

void require_sound_counts(const Counts& counts) {
    for (const auto& [name, amount] : counts) {
        if (is_countable_name(name) && amount > 0 && amount <= kMostOfOneResource) continue;
        fail(Code::bad_resource, formatted("{} of {} cannot be asked for", amount, in_quotes(name)),
             "ask for a positive amount of a resource that the site declares");
    }
}

// `cause` is Code::unknown_feature for a wrong name, and Code::bad_value for a wrong amount.
[[noreturn]] void refuse_named(const NamedResource& resource, Code cause, std::string message,
                               std::string fix) {
    fail({.code = is_license(resource) ? Code::bad_license : refusal_about(resource.name),
          .message = std::move(message),
          .fix = std::move(fix),
          .subject = resource.name,
          .cause = cause});
}

class ResourceCounter {
public:
    ResourceCounter(JobSpec& spec, const Site& site, Findings& findings)
        : spec_(spec),
          resources_(spec.resources),
          site_(site),
          findings_(findings),
          of_nodes_(node_resources_of(site)) {}

    void count() {
        resources_.licenses.clear();
        resources_.counts_per_host.clear();
        for (Chunk& chunk : resources_.chunks) {
            chunk.counts.clear();
            for (const NamedResource& resource : chunk.named) {
                if (const auto amount = amount_on_nodes(resource))
                    add_count(chunk.counts, lower(resource.name), *amount);
            }
        }
        for (const NamedResource& resource : resources_.named) count_for_job(resource);
    }

private:
    // Slurm's "matlab@server" is the site's "matlab", unless the site declares that very name.
    std::string license_called(const std::string& name) const {
        for (const std::string& form : {lower(name), lower(cut(name, '@').before)}) {
            if (site_.licenses.contains(form)) return form;
        }
        return {};
    }

    void count_for_job(const NamedResource& resource) {
        if (const std::string license = license_called(resource.name);
            !license.empty() && may_be_license(resource)) {
            add_count(resources_.licenses, license, whole_number_in(resource));
            if (resources_.licenses.contains(license)) require_licenses(license, resource.name);
            return;
        }

        const std::optional<std::int64_t> amount = amount_on_nodes(resource);
        if (!amount) return;
        const std::string name = lower(resource.name);
        if (resource.scope != Scope::task && resource.scope != Scope::job) {
            add_count(resources_.counts_per_host, name, *amount);
            return;
        }
        const int pieces = resources_.pieces();
        for (Chunk& chunk : resources_.chunks) {
            add_count(chunk.counts, name,
                      resource.scope == Scope::task ? *amount * chunk.tasks
                                                    : (*amount + pieces - 1) / pieces);
        }
    }

    void require_licenses(const std::string& license, const std::string& as_named) const {
        const std::int64_t wanted = resources_.licenses.at(license);
        if (wanted <= site_.licenses.at(license)) return;
        fail({.code = Code::bad_license,
              .message =
                  formatted("the job can never run: it needs {} of {}, but the cluster has {}",
                            counted(wanted, "licence"), license, site_.licenses.at(license)),
              .fix = "ask for fewer",
              .subject = as_named});
    }

    static std::int64_t whole_number_in(const NamedResource& resource) {
        if (const auto count = as_count(resource)) return *count;
        refuse_named(
            resource, Code::bad_value,
            formatted("{} is not a count of {}", in_quotes(resource.amount), resource.name),
            "give one whole number, with no unit, type or alternative");
    }

    // Empty if the resource is not one that the nodes have, and the job may run without it.
    std::optional<std::int64_t> amount_on_nodes(const NamedResource& resource) {
        const std::string name = lower(resource.name);
        if (is_license(resource) || !is_among(name, of_nodes_)) {
            if (is_license(resource) || name != site_.gpu_sharing.pbs_resource) pass_over(resource);
            return std::nullopt;
        }
        if (!is_among(name, site_.sized_counts)) return whole_number_in(resource);
        if (const auto size = as_size(resource)) return size;
        refuse_named(resource, Code::bad_value,
                     formatted("{} is not a size of {}", in_quotes(resource.amount), name),
                     "give a number and a unit, such as 500MB or 32GB");
    }

    // The declared names that the request could have meant.
    Strings names_of_its_kind(const NamedResource& resource) const {
        if (is_license(resource)) return names_of_counts(site_.licenses);
        // Every scheduler's users know "tmp". A value that is no amount chooses something.
        if (is_scratch(resource) || !as_size(resource)) return {};

        Strings names = of_nodes_;
        if (may_be_license(resource) && as_count(resource))
            std::ranges::copy(names_of_counts(site_.licenses), std::back_inserter(names));
        return names;
    }

    void pass_over(const NamedResource& resource) {
        if (!is_license(resource) && !license_called(resource.name).empty()) {
            refuse_named(resource, Code::unknown_feature,
                         in_quotes(resource.name) + " is a licence, and not a node's resource",
                         "ask for it for the job as a whole: with -L in Slurm, outside select in "
                         "PBS, with no /host or /task in LSF, or with berth's --license");
        }
        const Strings known = names_of_its_kind(resource);
        if (!known.empty() && !site_.accept_unknown_names) {
            refuse_named(
                resource, Code::unknown_feature,
                formatted("there is no {} {}", is_license(resource) ? "licence" : "resource",
                          in_quotes(resource.name)),
                suggestion(resource.name, known));
        }
        note_uncounted(resource);
    }

    void note_uncounted(const NamedResource& resource) {
        constexpr std::size_t kMostNoted = 100;
        // These names are released: Slurm's options have the one, and a site's resources the other.
        const bool is_option =
            is_license(resource) || (is_scratch(resource) && resource.scope == Scope::host);
        const std::string rule = rule_name(is_option ? RuleId::no_effect : RuleId::site_resource);
        if (is_among(rule, spec_.silenced) || noted_.size() >= kMostNoted ||
            noted_.contains(resource.name))
            return;
        noted_.insert(resource.name);

        std::string what = formatted("the {} {}", is_license(resource) ? "licence" : "resource",
                                     in_quotes(resource.name));
        if (is_scratch(resource)) what = "scratch space";
        findings_.push_back(
            {.rule = rule,
             .message = what + (is_license(resource) || as_size(resource)
                                    ? " is not counted here, since the site does not declare it"
                                    : " belongs to another site, and has no effect here"),
             .cause = is_license(resource) ? Code::bad_license : refusal_about(resource.name),
             .subject = in_quotes(resource.name)});
    }

    const JobSpec& spec_;
    Resources& resources_;
    const Site& site_;
    Findings& findings_;
    Strings of_nodes_;  // the names of the nodes' resources
    std::set<std::string> noted_;
};

}  // namespace

Code refusal_about(std::string_view name) {
    return name == kScratch ? Code::short_of_scratch : Code::bad_resource;
}

void settle_countable(JobSpec& spec, const Site& site, Findings& findings) {
    if (!all_named(spec.resources).empty()) ResourceCounter(spec, site, findings).count();

    // A request may come from any program, which may have filled in the counts itself.
    require_sound_counts(spec.resources.counts_per_host);
    for (const Chunk& chunk : spec.resources.chunks) require_sound_counts(chunk.counts);
    for (const auto& [name, wanted] : spec.resources.licenses) {
        if (site.licenses.contains(name) && wanted > 0 && wanted <= site.licenses.at(name))
            continue;
        fail({.code = Code::bad_license,
              .message = formatted("the cluster does not have {} of {}", counted(wanted, "licence"),
                                   in_quotes(name)),
              .fix = "ask for licences that the site declares",
              .subject = name});
    }
}

}  // namespace berth::admission

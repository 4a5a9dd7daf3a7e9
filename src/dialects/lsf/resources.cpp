// From -n, -R, -gpu and -M to chunks.
#include <algorithm>

#include "base/format.h"
#include "base/suggest.h"
#include "dialects/lsf/lsf.h"
#include "model/boolean.h"

namespace berth::lsf {
namespace {

using Features = Expression<std::string>;

struct Section {
    std::string name;
    std::string body;
};

// "gpu80gb rusage[mem=4GB] span[hosts=1]": text outside any section selects.
std::vector<Section> sections_of(std::string_view text) {
    if (contains(text, "{") && !contains(text, "$")) {
        fail(Code::unsupported, "compound requirements are not supported",
             "give one requirement for all slots");
    }
    std::vector<Section> sections;
    const auto add_bare = [&](std::string_view bare) {
        if (contains(bare, "]"))
            fail(Code::bad_value, "a ']' has no '['", "write it like rusage[mem=4GB]");
        if (!trim(bare, " \t&,").empty())
            sections.push_back({"select", std::string(trim(bare, " \t&,"))});
    };
    for (std::string_view rest = text;;) {
        const auto [before, after, found] = cut(rest, '[');
        if (!found) {
            add_bare(rest);
            return sections;
        }
        const auto [body, next, closed] = cut(after, ']');
        if (!closed) fail(Code::bad_value, in_quotes(text) + " lacks a closing ']'", "add the ']'");
        const std::string_view head = trim(before);
        const std::size_t name_start = head.find_last_of(" \t&,") + 1;
        add_bare(head.substr(0, name_start));
        sections.push_back({lower(head.substr(name_start)), std::string(body)});
        rest = next;
    }
}

// "3" and "3/3" are the MIG profile "3g". In "3/1", the job has one of that instance's compute
// units, which is "1c.3g". Empty for anything else.
std::string slice_profile(std::string_view sizes) {
    const auto [instance, compute, has_compute] = cut(sizes, '/');
    if (!all_digits(instance) || (has_compute && !all_digits(compute))) return {};
    return has_compute && compute != instance ? formatted("{}c.{}g", compute, instance)
                                              : formatted("{}g", instance);
}

class Requirements {
public:
    Requirements(const LsfHabits& habits, Draft& draft)
        : habits_(habits),
          draft_(draft),
          settings_(draft.settings),
          resources_(draft.spec.resources) {}

    void read() {
        resources_.features_are_hints = true;
        settings_.each("R", [&](std::string_view text, const Setting& setting) {
            place_ = setting.place;
            for (const Section& section : sections_of(text)) read_section(section);
        });
        settings_.each("gpu", [&](std::string_view text, const Setting& setting) {
            place_ = setting.place;
            read_gpu(text);
        });

        for (const auto& host : settings_.list("m", " ")) {
            resources_.candidate_hosts.emplace_back(host.substr(0, host.find_first_of("+!")));
        }
        if (is_among("others", resources_.candidate_hosts)) resources_.candidate_hosts.clear();
        resources_.exclusive = settings_.has("x") || settings_.has("nnodes");

        make_chunks();
        for (const auto& [name, asked] : site_resources_)
            draft_.name_resource(resources_.named, asked.first, asked.second);
        resources_.cpus_are_named = settings_.has("n") || resources_.cpus() > 1;
        settle_memory();

        draft_.blame_on(Code::short_of_cpus, {"n"});
        draft_.blame_on(Code::short_of_nodes, {"n", "nnodes"});
        draft_.blame_on(Code::unknown_host, {"m"});
    }

private:
    void read_section(const Section& section) {
        require_one_of(section.name,
                       {"select", "rusage", "span", "order", "same", "cu", "affinity"},
                       "a section");
        if (section.name == "select") {
            read_select(section.body);
            return;
        }
        if (section.name != "span" && section.name != "rusage") {
            draft_.note_no_effect(section.name + "[]", place_);
            return;
        }

        const auto [first_choice, others, has_others] = cut(section.body, '|');
        if (has_others) draft_.note_no_effect("an alternative after '||'", place_);
        for (const auto& item : items(first_choice, ":,")) {
            const auto [name, value, has_value] = cut(item, '=');
            if (section.name == "span") {
                read_span(trim(name), trim(value));
            } else {
                read_rusage(trim(name), trim(value));
            }
        }
    }

    void read_select(std::string_view text) {
        if (trim(text).empty()) return;
        Features features = substitute(parse_boolean(text),
                                       [&](const std::string& term) { return feature_of(term); });
        if (!features.empty()) resources_.features.operands.push_back(std::move(features));
        draft_.blame[Code::unknown_feature] = place_;
    }

    // "gpu80gb", "model==X" and "hname!=n1" are about features. Other comparisons, such as
    // "mem>4000", are dropped.
    Features feature_of(std::string_view term) {
        const std::size_t sign = term.find_first_of("=!<>");
        if (sign == std::string_view::npos) return Features::of(std::string(term));
        const std::string_view name = trim(term.substr(0, sign));
        const std::string value(trim(term.substr(sign), "=!<> \t'\""));
        if (value == "any" || value == "local") return {};
        if (!is_among(name, {"model", "type", "hname"})) {
            draft_.note_no_effect(formatted("select[{}]", term), place_);
            return {};
        }
        if (term[sign] != '!') return Features::of(value);
        return {.junction = Junction::negation, .operands = {Features::of(value)}};
    }

    void read_span(std::string_view name, std::string_view value) {
        require_one_of(name, {"hosts", "ptile", "block", "stripe", "gtile"}, "a kind of span");
        if (name == "hosts") {
            most_hosts_ =
                static_cast<int>(std::max<std::int64_t>(parse_number(value, -1, kMaxCount), 0));
        } else if (name == "ptile" && !contains(value, "!")) {
            per_host_ = parse_positive(value);
        } else if (name == "block") {
            block_ = parse_positive(value);
        } else {
            draft_.note_no_effect(formatted("span[{}]", name), place_);
        }
    }

    void read_rusage(std::string_view name, std::string_view value) {
        const auto [amount, scope, has_scope] = cut(value, '/');
        if (has_scope) require_one_of(scope, {"task", "host", "job"}, "what an amount can be for");
        if (name == "mem") {
            memory_ = parse_size(amount, habits_.unit.value_or(SizeUnit::mib));
            memory_scope_ = habits_.memory_per_slot ? "task" : "host";
            if (has_scope) memory_scope_ = scope;
            draft_.blame[Code::short_of_memory] = place_;
        } else if (name.starts_with("ngpu") || name == "gpu" || name == "gpus") {
            gpus_ = parse_count(cut(amount, '.').before);
            // This counts shares of one GPU, in units that each site chooses.
            if (name == "ngpus_shared" && gpus_ > 1) {
                gpus_ = 1;
                draft_.note(RuleId::whole_gpu, place_,
                            formatted("{}={} is a share of one GPU, so the job gets one GPU", name,
                                      amount));
            }
            gpus_per_task_ = scope == "task";
            draft_.blame[Code::short_of_gpus] = place_;
        } else if (is_load_index(name)) {
            note_load_index(name);
        } else {
            read_site_resource(name, amount, scope);
        }
    }

    void note_load_index(std::string_view name) {
        const std::string subject = "the resource " + in_quotes(name);
        draft_.note_about(RuleId::site_resource, place_, subject,
                          subject + " is not reserved here");
    }

    // A later amount takes the place of an earlier one.
    void read_site_resource(std::string_view name, std::string_view amount,
                            std::string_view scope) {
        using Scope = NamedResource::Scope;
        refuse_misspelt_resource(name, {"mem"});
        NamedResource resource{.name = std::string(name),
                               .amount = std::string(amount),
                               .scope = Scope::job_or_host,
                               .bare_unit = habits_.unit.value_or(SizeUnit::mib)};
        if (scope == "task") resource.scope = Scope::task;
        if (scope == "host") resource.scope = Scope::host;
        if (scope == "job") resource.scope = Scope::job;
        site_resources_[resource.name] = {resource, place_};
    }

    void read_gpu(std::string_view text) {
        gpus_ = 1;
        gpus_per_task_ = false;
        gpu_kind_ = {};
        is_gpu_mode_shared_ = is_gpu_for_one_job_ = false;
        resources_.phrasing = {};
        draft_.blame[Code::short_of_gpus] = place_;
        if (text == "-") return;
        for (const auto& item : items(text, ":")) {
            const auto [name, value, has_value] = cut(item, '=');
            set_gpu_key(trim(name), trim(value));
        }
        if (is_gpu_mode_shared_ && !is_gpu_for_one_job_ && gpu_kind_.least_memory > 0)
            resources_.phrasing.share =
                PhrasedShare{.unit = PhrasedShare::Unit::mib, .amount = gpu_kind_.least_memory};
    }

    void set_gpu_key(std::string_view name, std::string_view value) {
        require_one_of(name,
                       {"num", "mode", "j_exclusive", "gmodel", "gmem", "gvendor", "gtile", "glink",
                        "nvlink", "mig", "mps", "aff", "block", "gpack"},
                       "a GPU setting");
        if (name == "num") {
            const auto [count, scope, has_scope] = cut(value, '/');
            if (contains(value, ",")) {
                fail(Code::bad_value, "GPU settings are joined by colons",
                     "write it like num=1:mode=shared");
            }
            if (has_scope) require_one_of(scope, {"task", "host"}, "what GPUs can be counted for");
            gpus_ = parse_count(count);
            gpus_per_task_ = scope == "task";
        } else if (name == "gmodel") {
            gpu_kind_.model = value;
        } else if (name == "gmem") {
            gpu_kind_.least_memory = parse_size(value, habits_.unit.value_or(SizeUnit::mib));
        } else if (name == "mode") {
            require_one_of(lower(value), {"shared", "exclusive_process"}, "a GPU mode");
            is_gpu_mode_shared_ = lower(value) == "shared";
        } else if (name == "j_exclusive") {
            require_one_of(lower(value), {"yes", "no"}, "yes or no");
            is_gpu_for_one_job_ = lower(value) == "yes";
        } else if (name == "mig" && !slice_profile(value).empty()) {
            resources_.phrasing.slice = slice_profile(value);
        } else if (value != "no") {
            draft_.note_no_effect(formatted("-gpu {}", name), place_);
        }
    }

    void make_chunks() {
        const auto least = [](std::string_view text) {
            const auto [fewest, most, has_most] = cut(text, ',');
            if (has_most) parse_number(trim(most), parse_positive(fewest), kMaxCount);
            return parse_positive(fewest);
        };
        const int nodes = settings_.read("nnodes", parse_positive).value_or(0);
        const int slots = std::max(settings_.read("n", least).value_or(1), nodes);
        if (nodes > 0) per_host_ = divide_up(slots, nodes);
        int piece = per_host_ > 0 ? per_host_ : block_;
        if (most_hosts_ == 1 && nodes == 0) piece = slots;
        resources_.spread = per_host_ > 0 ? Spread::scatter : Spread::free;
        resources_.most_hosts = most_hosts_;
        resources_.gpus_per_host = gpus_per_task_ ? 0 : gpus_;

        const auto add = [&](int count, int size) {
            if (count == 0 || size == 0) return;
            resources_.chunks.push_back({.count = count,
                                         .cpus = size,
                                         .tasks = size,
                                         .gpus = gpus_per_task_ ? multiply_counts(gpus_, size) : 0,
                                         .gpu_kind = gpu_kind_});
        };
        add(slots / piece, piece);
        add(1, slots % piece);
        check_bounds(resources_);
    }

    void settle_memory() {
        const auto limit = settings_.read("M", [&](std::string_view text) {
            return parse_size(trim(text, "!"), habits_.unit.value_or(SizeUnit::kib));
        });
        if (memory_scope_.empty()) {
            resources_.memory_per_host = limit.value_or(0);
            draft_.blame_on(Code::short_of_memory, {"M"});
        } else if (memory_scope_ == "host") {
            resources_.memory_per_host = memory_;
        } else {
            const int sharers = memory_scope_ == "job" ? resources_.cpus() : 1;
            resources_.memory_per_cpu = (memory_ + sharers - 1) / sharers;
        }
    }

    const LsfHabits& habits_;
    Draft& draft_;
    const Settings& settings_;
    Resources& resources_;
    Place place_;  // of the setting being read

    int most_hosts_ = 0;
    int per_host_ = 0;
    int block_ = 1;
    int gpus_ = 0;
    bool gpus_per_task_ = false;
    GpuKind gpu_kind_;
    bool is_gpu_mode_shared_ = false;
    bool is_gpu_for_one_job_ = false;
    std::map<std::string, std::pair<NamedResource, Place>> site_resources_;
    Mib memory_ = 0;
    std::string memory_scope_;  // "task", "host" or "job"
};

}  // namespace

std::string merged_requirements(std::string_view older, std::string_view newer) {
    const std::vector<Section> replacements = sections_of(newer);
    Strings parts;
    for (const Section& section : sections_of(older)) {
        if (std::ranges::count(replacements, section.name, &Section::name) == 0)
            parts.push_back(formatted("{}[{}]", section.name, section.body));
    }
    parts.emplace_back(newer);
    return std::string(trim(join(parts, " ")));
}

void read_resources(const LsfHabits& habits, Draft& draft) { Requirements(habits, draft).read(); }

}  // namespace berth::lsf

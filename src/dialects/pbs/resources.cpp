// The -l lists, and the three styles of request that they may hold.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/suggest.h"
#include "dialects/common/exports.h"
#include "dialects/common/limits.h"
#include "dialects/pbs/pbs.h"

namespace berth::pbs {
namespace {

void read_place(std::string_view text, Resources& resources) {
    for (const auto& part : items(text, ":")) {
        if (part.starts_with("group=")) continue;
        require_one_of(part, {"free", "pack", "scatter", "vscatter", "excl", "exclhost", "shared"},
                       "a placement");
        if (part == "pack") resources.spread = Spread::pack;
        if (part.ends_with("scatter")) resources.spread = Spread::scatter;
        if (part.starts_with("excl")) resources.exclusive = true;
    }
}

class ResourceList {
public:
    explicit ResourceList(Draft& draft) : draft_(draft), resources_(draft.spec.resources) {
        draft.settings.each("l", [&](std::string_view list, const Setting& setting) {
            for (const auto& item : split_quoted_list(list)) add(item, setting);
        });
    }

    void read(const Origin& origin) {
        resources_.features_are_hints = true;
        refuse_mixed_styles();
        for (const Entry& entry : entries_)
            draft_.spec.labels[formatted("{}{}", kResourcePrefix, entry.name)] = entry.value;
        // A job that could shrink to fit a gap gets the most time that it asks for.
        for (const char* name : {"min_walltime", "max_walltime", "walltime"}) {
            use(name, [&](std::string_view text, Place place) {
                draft_.spec.time_limit = parse_walltime(text);
                draft_.blame[Code::over_time_limit] = place;
            });
        }
        use("wd", [&](std::string_view text, Place) {
            if (lower(text) != "false") draft_.spec.program.folder = origin.folder;
        });

        read_chunks();
        use("place", [&](std::string_view text, Place) { read_place(text, resources_); });
        Mib per_process = 0;
        use("pmem",
            [&](std::string_view text, Place) { per_process = parse_size(text, SizeUnit::bytes); });
        use("feature", [&](std::string_view text, Place) {
            for (auto& name : items(text, ":"))
                resources_.features.operands.push_back(Expression<std::string>::of(name));
        });

        while (!entries_.empty()) {
            const std::string name = entries_.front().name;
            use(name,
                [&](std::string_view text, Place place) { read_job_wide(name, text, place); });
        }
        if (!resources_.names_memory()) resources_.memory_per_cpu = per_process;
    }

private:
    struct Entry {
        std::string name;
        std::string value;
        const Setting* setting;
    };

    // The command line beats the directives, and among directives the first wins.
    void add(std::string_view item, const Setting& setting) {
        const auto [name, value, has_value] = cut(item, '=');
        Entry entry{lower(name), std::string(value), &setting};
        const auto earlier = std::ranges::find(entries_, entry.name, &Entry::name);
        if (earlier == entries_.end()) {
            entries_.push_back(std::move(entry));
        } else if (setting.place.line == 0) {
            *earlier = std::move(entry);
        } else if (earlier->value != entry.value) {
            draft_.warn(RuleId::repeated_resource, setting.place,
                        formatted("this {} is skipped: the first one, on line {}, wins", entry.name,
                                  earlier->setting->place.line),
                        "keep only one of them");
        }
    }

    bool has(std::string_view name) const {
        return std::ranges::find(entries_, name, &Entry::name) != entries_.end();
    }

    // Hands the resource, if it was given, to `read`, and strikes it from the list.
    void use(std::string_view name, const std::function<void(std::string_view, Place)>& read) {
        const auto found = std::ranges::find(entries_, name, &Entry::name);
        if (found == entries_.end()) return;
        const Entry entry = std::move(*found);
        entries_.erase(found);

        // A chunk's failure names its own resource. blaming() puts the option in that place.
        std::string subject = formatted("{}{}", kResourcePrefix, name);
        const auto read_noting_subject = [&] {
            try {
                read(entry.value, entry.setting->place);
            } catch (const Failure& failure) {
                if (!failure.error().subject.empty()) subject = failure.error().subject;
                throw;
            }
        };
        try {
            draft_.settings.blaming(*entry.setting, read_noting_subject);
        } catch (const Failure& failure) {
            failure.error().subject = subject;
            throw;
        }
    }

    void refuse_mixed_styles() const {
        if (!has("select") && !has("place")) return;
        for (const Entry& entry : entries_) {
            if (!is_among(entry.name,
                          {"nodes", "ncpus", "mem", "ngpus", "gpus", "mpiprocs", "procs"}))
                continue;
            fail({.code = Code::conflict,
                  .message = formatted("-l {} cannot be used with select or place", entry.name),
                  .fix = "put it all in select, like select=1:ncpus=4:ngpus=1:mem=8gb",
                  .subject = entry.name,
                  .place = entry.setting->place});
        }
    }

    void read_chunks() {
        const auto shape = [&](std::string_view name, const auto& read) {
            use(name, [&](std::string_view text, Place place) {
                read(text, place, draft_);
                for (const Code code :
                     {Code::short_of_cpus, Code::short_of_gpus, Code::short_of_memory,
                      Code::short_of_nodes, Code::unknown_host, Code::unknown_feature}) {
                    draft_.blame[code] = place;
                }
            });
        };
        shape("select", read_select);
        shape("nodes", read_node_spec);
        if (resources_.chunks.empty()) {
            shape("procs", [&](std::string_view text, Place, Draft&) {
                resources_.chunks = {{.count = parse_positive(text)}};
            });
        }
        if (resources_.chunks.empty()) resources_.chunks = {Chunk{}};
        check_bounds(resources_);
    }

    // An amount for the whole job, which is divided among the chunks.
    void read_job_wide(const std::string& name, std::string_view text, Place place) {
        if (const Cut rest = cut(text, ':'); contains(rest.after, "=")) {
            fail(Code::bad_value, "a colon joins resources only inside select= or nodes=",
                 formatted("put a comma before {}", rest.after));
        }

        if (set_limit(name, text, draft_.spec.limits)) return;

        Chunk whole{.cpus = 0, .tasks = 0};
        const bool is_known = set_chunk_resource(name, text, whole, resources_.phrasing);
        if (!is_known) {
            read_other_resource(name, text, nullptr, place, draft_);
            return;
        }

        const int pieces = resources_.pieces();
        for (Chunk& chunk : resources_.chunks) {
            if (whole.cpus > 0) chunk.cpus = divide_up(whole.cpus, pieces);
            if (whole.tasks > 0) chunk.tasks = divide_up(whole.tasks, pieces);
            if (whole.gpus > 0) chunk.gpus = divide_up(whole.gpus, pieces);
            if (whole.memory > 0) chunk.memory = (whole.memory + pieces - 1) / pieces;
            if (!whole.host.empty()) chunk.host = whole.host;
            if (!whole.gpu_kind.model.empty()) chunk.gpu_kind.model = whole.gpu_kind.model;
            if (whole.gpu_kind.least_memory > 0)
                chunk.gpu_kind.least_memory = whole.gpu_kind.least_memory;
        }

        if (whole.cpus > 0) draft_.blame[Code::short_of_cpus] = place;
        if (whole.gpus > 0) draft_.blame[Code::short_of_gpus] = place;
        if (whole.memory > 0) draft_.blame[Code::short_of_memory] = place;
    }

    Draft& draft_;
    Resources& resources_;
    std::vector<Entry> entries_;
};

}  // namespace

Seconds parse_walltime(std::string_view text) {
    const auto [whole, fraction, has_fraction] = cut(text, '.');
    const auto duration = to_clock(whole, Seconds{1}, 4);
    if (duration && (!has_fraction || all_digits(fraction))) return *duration;
    fail(Code::bad_value, in_quotes(text) + " is not a walltime",
         "write HH:MM:SS, such as 48:00:00");
}

bool set_limit(std::string_view name, std::string_view value, Limits& limits) {
    // Zero is no limit.
    const auto unless_zero = [](std::int64_t amount) {
        return amount > 0 ? std::optional(amount) : std::nullopt;
    };
    const auto lower_to = [](std::optional<std::int64_t>& limit, std::optional<std::int64_t> most) {
        if (most) limit = std::min(limit.value_or(*most), *most);
    };

    ProcessLimits& each = limits.each_process;
    if (name == "cput") {
        limits.cpu_time = parse_walltime(value);
        lower_to(each.cpu_seconds, unless_zero(limits.cpu_time.count()));
    } else if (name == "pcput") {
        lower_to(each.cpu_seconds, unless_zero(parse_walltime(value).count()));
    } else if (name == "vmem") {
        limits.virtual_memory = parse_size(value, SizeUnit::bytes);
        lower_to(each.address_space_bytes, unless_zero(parse_bytes(value, SizeUnit::bytes)));
    } else if (name == "pvmem") {
        lower_to(each.address_space_bytes, unless_zero(parse_bytes(value, SizeUnit::bytes)));
    } else if (name == "file") {
        each.file_bytes = unless_zero(parse_bytes(value, SizeUnit::bytes));
    } else if (name == "nice") {
        each.niceness = std::clamp(parse_signed(value), 0, 19);
    } else {
        return false;
    }
    return true;
}

void read_resources(const Origin& origin, Draft& draft) { ResourceList(draft).read(origin); }

}  // namespace berth::pbs

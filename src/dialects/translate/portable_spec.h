// A request with its own dialect's defaults and patterns made explicit, and the directives that say
// it in another dialect.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dialects/translate/translate.h"

namespace berth::translation {

struct PortableSpec {
    // Its paths are relative to the submitting folder where they can be. In its streams, the only
    // patterns left are %A for the job, %a for the index, %u, %N and %%.
    JobSpec spec;
    bool names_output = false;
    bool starts_at_home = false;
    bool inherits = true;  // the submitter's variables
    Strings exports;       // NAME=VALUE
    Strings own_exports;   // the same from berth's --env, which no directive of the script says
};

// In the environment of a draft's Origin, this shows whether a job inherits.
constexpr const char* kTracerVariable = "BERTH_TRACER";

PortableSpec portable_spec_of(const Draft& draft, const Origin& origin, const Goal& goal);

// What a directive is about. Directives with the same topic depend on each other, so they are kept
// or replaced together.
enum class Topic : std::uint8_t {
    name,
    queue,
    account,
    qos,
    reservation,
    comment,
    nice,
    resources,
    site_resources,  // those that a directive of their own can name
    time_limit,
    start_time,
    dependency,
    invalid_dependency,
    hold,
    requeue,
    warning,
    array,
    streams,
    live_output,
    mail,
    environment,
};

struct Directive {
    Topic topic = Topic::name;
    std::string option;  // ends in = if the value is glued on
    std::string value;

    Strings words() const;
    std::string line(Dialect dialect) const;
    friend bool operator==(const Directive&, const Directive&) = default;
};

// What a writer makes of a request.
struct Writing {
    std::vector<Directive> directives;
    bool redirects = false;  // no directive can name the output's files, so the prologue opens them
    IndexSet array;          // the scheduler's indices, which may stand for the request's own

    void add(Topic topic, std::string option, std::string value = {});
    // Adds nothing if the value is empty.
    void add_given(Topic topic, std::string option, std::string value);
};

// Each writer says what its scheduler can be told. What is lost shows when the result is read back.
Writing write_slurm(const PortableSpec& portable);
Writing write_pbs(const PortableSpec& portable, const Goal& goal);
Writing write_lsf(const PortableSpec& portable, const Goal& goal);
Writing write_for(const PortableSpec& portable, const Goal& goal);

// For the writers.

// Where the job starts, with the same patterns as its streams.
std::string folder_pattern(const JobSpec& spec);
std::string prefix_of(Dialect dialect);
// The request as chunks that each lie on one host, with the amounts per CPU, per GPU and per host
// added in. If there are amounts per host and the number of hosts is open, there is one chunk.
std::vector<Chunk> whole_pieces(const Resources& resources);
// The whole job's named resources that `to` can be told. A site's names mean nothing at another, so
// only scratch space passes from one scheduler's script to another's.
NamedResources carried_resources(const JobSpec& spec, Dialect to);
GpuKind gpu_kind_of(const Resources& resources);
Strings named_hosts(const Resources& resources);
// "4G" or "1500M", with these suffixes.
std::string exact_size(Mib size, std::string_view mib, std::string_view gib);
// The pattern with `job` and `index` in place of %A and %a. Empty if the pattern has %u or %N, or
// needs a `job` or an `index` that is empty.
std::optional<std::string> respelt(std::string_view pattern, std::string_view job,
                                   std::string_view index);
// The conditions of a plain "and", or of a plain "or". Empty for anything deeper.
template <class Leaf>
std::vector<Leaf> flat_leaves(const Expression<Leaf>& expression, Junction junction) {
    if (expression.junction == Junction::leaf) return {expression.leaf};
    if (expression.junction == Junction::negation ||
        (expression.junction != junction && expression.operands.size() > 1))
        return {};
    std::vector<Leaf> leaves;
    for (const auto& operand : expression.operands) {
        const auto more = flat_leaves(operand, junction);
        if (more.empty() && junction == Junction::any) return {};
        leaves.insert(leaves.end(), more.begin(), more.end());
    }
    return leaves;
}

// Infix, with brackets where they are needed.
template <class Leaf, class Spell>
std::string infix(const Expression<Leaf>& expression, std::string_view all, std::string_view any,
                  const Spell& spell) {
    if (expression.junction == Junction::leaf) return spell(expression.leaf);
    const bool negated = expression.junction == Junction::negation;
    Strings parts;
    for (const auto& operand : expression.operands) {
        const bool grouped =
            operand.junction != Junction::leaf && operand.junction != Junction::negation &&
            (negated ||
             (operand.junction != expression.junction && expression.operands.size() > 1));
        const std::string text = infix(operand, all, any, spell);
        parts.push_back(grouped ? "(" + text + ")" : text);
    }
    return (negated ? "!" : "") + join(parts, expression.junction == Junction::any ? any : all);
}

// The condition in LSF's syntax, which is the richest. What even LSF cannot say is added in words.
std::string condition_text(const Condition& condition);
// "afterok", "afterany" and so on; empty for a condition that needs more than a kind and a job.
std::string after_word(const Condition& condition);

}  // namespace berth::translation

// qselect, with its comparisons of attributes.
#include <algorithm>
#include <compare>

#include "base/format.h"
#include "base/suggest.h"
#include "dialects/common/limits.h"
#include "dialects/pbs/pbs.h"
#include "dialects/pbs/status.h"

namespace berth::pbs {
namespace {

using RowTest = std::function<bool(const Row&)>;

// "ncpus.gt.4". Without an operator, all of the text is the value, which must be equal.
struct AttributeComparison {
    std::string name;
    std::string relation = "eq";
    std::string value;

    explicit AttributeComparison(std::string_view text) : value(text) {
        for (const char* known : {"eq", "ne", "lt", "le", "gt", "ge"}) {
            const std::size_t at = text.find(formatted(".{}.", known));
            if (at == std::string_view::npos) continue;
            name = text.substr(0, at);
            relation = known;
            value = text.substr(at + 4);
            return;
        }
    }

    bool holds(std::strong_ordering order) const {
        if (std::is_eq(order)) return is_among(relation, {"eq", "le", "ge"});
        return relation == "ne" || relation.starts_with(std::is_lt(order) ? 'l' : 'g');
    }
};

// A resource's value as a number, unless the resource is text.
std::optional<std::int64_t> amount_of(std::string_view name, std::string_view value) {
    if (name.ends_with("walltime") || name.ends_with("cput")) return parse_walltime(value).count();
    if (name.ends_with("mem") || name == "file") return parse_bytes(value, SizeUnit::bytes);
    if (is_among(name, {"ncpus", "ngpus", "nodect", "mpiprocs"})) return parse_count(value);
    return std::nullopt;
}

// Another job's value may be one that only its own site could read.
std::optional<std::int64_t> amount_if_readable(std::string_view name, std::string_view value) {
    try {
        return amount_of(name, value);
    } catch (const Failure&) {
        return std::nullopt;
    }
}

RowTest resource_test(std::string_view text) {
    const AttributeComparison wanted(text);
    if (wanted.name.empty())
        fail(Code::bad_value, in_quotes(text) + " is not a comparison", "write it like ncpus.gt.4");

    const std::optional<std::int64_t> amount = amount_of(wanted.name, wanted.value);
    return [wanted, amount](const Row& row) {
        const Block list = resource_list(row.view);
        const auto found = std::ranges::find(
            list.attributes, formatted("{}{}", kResourcePrefix, wanted.name), &Attribute::name);
        if (found == list.attributes.end()) return wanted.relation == "ne";
        if (!amount) return wanted.holds(found->text() <=> wanted.value);
        const std::optional<std::int64_t> own = amount_if_readable(wanted.name, found->text());
        return own && wanted.holds(*own <=> *amount);
    };
}

// `letter` is the first of the attribute's name, except that a is Execution_Time.
std::optional<Instant> time_of(char letter, const Row& row) {
    if (letter == 'a') return row.view.spec().not_before;
    if (letter == 'e') return eligible_at(row);
    if (letter == 'm') return changed_at(row.view);
    if (letter == 's') return row.view.job.attempt.started;
    return row.view.submission->submitted;
}

RowTest time_test(std::string_view text, Instant now) {
    require_one_of(text.substr(0, 1), {"a", "c", "e", "m", "q", "s"}, "the letter of a time");
    const AttributeComparison wanted(text.substr(1));
    // A time with no year is in this one, even if it has passed.
    const bool has_year = cut(wanted.value, '.').before.size() > 8;
    const Instant moment =
        parse_date_time((has_year ? "" : format_time(now, "%Y")) + wanted.value, now);
    return [wanted, moment, letter = text.front()](const Row& row) {
        const std::optional<Instant> own = time_of(letter, row);
        return own && wanted.holds(Instant{std::chrono::floor<Seconds>(*own)} <=> moment);
    };
}

std::vector<RowTest> tests_in(const Settings& settings, Instant now) {
    std::vector<RowTest> tests;
    settings.each("l", [&](std::string_view list, const Setting&) {
        for (const auto& item : items(list)) tests.push_back(resource_test(item));
    });
    settings.each(
        "t", [&](std::string_view text, const Setting&) { tests.push_back(time_test(text, now)); });
    settings.each("a", [&](std::string_view text, const Setting&) {
        tests.push_back(time_test(formatted("a{}", text), now));
    });
    settings.each("p", [&](std::string_view text, const Setting&) {
        const AttributeComparison wanted(text);
        tests.emplace_back(
            [wanted, number = std::int64_t{parse_signed(wanted.value)}](const Row& row) {
                return wanted.holds(priority_of(row.view.spec()) <=> number);
            });
    });
    settings.each("r", [&](std::string_view text, const Setting&) {
        require_one_of(text, {"y", "n"}, "y or n");
        tests.emplace_back([may_rerun = text == "y"](const Row& row) {
            return row.view.spec().requeue.value_or(true) == may_rerun;
        });
    });

    if (const auto project = settings.text("P"))
        tests.emplace_back(
            [project](const Row& row) { return project_of(row.view.spec()) == project; });
    if (const auto holds = settings.text("h"))
        tests.emplace_back([letters = *holds](const Row& row) {
            return std::ranges::is_permutation(hold_types(row.view), letters);
        });
    if (const auto states = settings.text("s"))
        tests.emplace_back(
            [letters = *states](const Row& row) { return contains(letters, {&row.state, 1}); });
    return tests;
}

}  // namespace

std::string qselect_listing(const std::vector<JobView>& jobs, const Settings& settings,
                            std::string_view server, Instant now) {
    const RowChoice choice{.finished = settings.last_of({"x", "H"}) != nullptr,
                           .only_finished = settings.has("H"),
                           .tasks = settings.has("T"),
                           .only_arrays = settings.has("J")};
    const std::vector<RowTest> tests = tests_in(settings, now);
    std::string text;
    for (const Row& row : rows_of(jobs, choice, server)) {
        if (std::ranges::all_of(tests, [&](const RowTest& test) { return test(row); }))
            text += row.id + "\n";
    }
    return text;
}

}  // namespace berth::pbs

// [[rules]], and the small language of their conditions.
#include <algorithm>

#include "base/suggest.h"
#include "config/site/parts.h"
#include "config/site/values.h"
#include "model/boolean.h"

namespace berth {
namespace {

Fact parse_fact(std::string_view name) {
    if (name == "user" || name == "queue")
        fail(Code::bad_value, formatted("a condition cannot test the {}", name),
             formatted("list them in the rule's own key: {}s = [...]", name));
    Strings names;
    for (const FactWords& words : all_facts()) names.emplace_back(words.name);
    require_one_of(name, names, "something that a rule can test");
    return static_cast<Fact>(std::ranges::find(names, name) - names.begin());
}

std::int64_t parse_amount(Fact fact, std::string_view text) {
    const FactWords::Type type = words_for(fact).type;
    if (type == FactWords::Type::duration) return parse_duration(text).count();
    if (type == FactWords::Type::size) return text == "0" ? 0 : parse_memory(text);
    return parse_number(text, 0, kMaxIndex);
}

// "gpus > 2", "account != vision" or "interactive".
Expression<Test> parse_test(const std::string& text) {
    const std::size_t start = std::min(text.find_first_of("<>=!"), text.size());
    const std::size_t end = std::min(text.find_first_not_of("<>=!", start), text.size());
    const std::string_view value = trim(std::string_view(text).substr(end), " '\"");
    Test test{parse_fact(trim(text.substr(0, start))), text.substr(start, end - start)};
    const FactWords& words = words_for(test.fact);
    if (words.type == FactWords::Type::flag) {
        if (!test.sign.empty())
            fail(Code::bad_value, formatted("{} is true or false by itself", words.name),
                 formatted("write {0} or !{0}", words.name));
        return Expression<Test>::of({test.fact, "==", 1});
    }

    if (test.sign.empty())
        fail(Code::bad_value, formatted("{} needs a comparison", words.name),
             "write it like gpus > 2");
    const bool is_text = words.type == FactWords::Type::text;
    require_one_of(test.sign,
                   is_text ? Strings{"==", "!="} : Strings{"==", "!=", "<", "<=", ">", ">="},
                   "a comparison");
    if (is_text || words.type == FactWords::Type::duration) test.text = value;
    if (!is_text) test.number = parse_amount(test.fact, value);
    return Expression<Test>::of(std::move(test));
}

Expression<Test> parse_condition(std::string_view text) {
    const std::string signs =
        replaced(replaced(replaced(" " + std::string(text), " and ", " && "), " or ", " || "),
                 " not ", " !");
    return substitute(parse_boolean(replaced(signs, "(not ", "(!")), parse_test);
}

std::vector<Test> read_limits(const Section& section) {
    std::vector<Test> limits;
    for (const Fact fact :
         {Fact::time, Fact::gpus, Fact::nodes, Fact::cpus, Fact::memory, Fact::array_size}) {
        const auto limit =
            section.read(formatted("max_{}", words_for(fact).name), [&](std::string_view text) {
                return Test{fact, ">", parse_amount(fact, text),
                            std::string(fact == Fact::time ? text : "")};
            });
        if (limit) limits.push_back(*limit);
    }
    if (const auto only = section.read("only", choice_of<int>({"batch", "interactive"})))
        limits.push_back({Fact::interactive, "!=", *only});
    section.read("require", [&](std::string_view list) {
        for (const auto& name : items(list)) {
            require_one_of(name, {"time", "cpus", "memory", "gpus", "account", "queue"},
                           "something that a job can be made to name");
            limits.push_back({parse_fact("has_" + name), "==", 0});
        }
        return true;
    });
    return limits;
}

// A job that names no QOS has the usual one, whether or not that is declared.
Strings qos_names(const Site& site) {
    Strings names = names_in(site.qos);
    if (!is_among(kUsualQos, names)) names.emplace_back(kUsualQos);
    return names;
}

Strings read_qos_names(const Section& section, const Site& site) {
    const auto parse = [&](std::string_view list) {
        for (const auto& name : items(list)) require_one_of(name, qos_names(site), "a QOS");
        return items(list);
    };
    return section.read("qos", parse).value_or(Strings{});
}

void check_names_in_test(const Section& section, const Test& test, const Site& site) {
    if (test.fact == Fact::account && !test.text.empty() && !site.accounts.empty() &&
        site.find_account(test.text) == nullptr)
        section.refuse_key("when", "there is no account " + in_quotes(test.text),
                           suggestion(test.text, names_in(site.accounts)));
    if (test.fact == Fact::qos && !is_among(test.text, qos_names(site)))
        section.refuse_key("when", "there is no QOS " + in_quotes(test.text),
                           suggestion(test.text, qos_names(site)));
}

Rule read_rule(const Section& section, const Site& site) {
    section.require("name", R"("large-array")");
    Rule rule{
        .name = section.read("name", parse_name).value_or(""),
        .queues = read_names(section, "queues", site.queues, "a queue"),
        .accounts = read_names(section, "accounts", site.accounts, "an account"),
        .qos = read_qos_names(section, site),
        .users = section.list("users").value_or(People{}),
        .except = section.list("except").value_or(People{}),
        .when = section.read("when", parse_condition).value_or(Expression<Test>{}),
        .limits = read_limits(section),
        .most_running_jobs = section.read("max_running_jobs", parse_positive),
        .most_running_gpus = section.read("max_running_gpus", parse_positive),
        .per = section.read("per", choice_of<Rule::Per>({"user", "account", "queue", "qos"}))
                   .value_or(Rule::Per::user),
        .action =
            section.read("action", choice_of<Rule::Action>({"note", "advise", "hold", "refuse"}))
                .value_or(Rule::Action::refuse),
        .reason = section.read("reason", parse_text).value_or(""),
        .fix = section.read("fix", parse_text).value_or(""),
        .ask = section.read("ask", parse_text).value_or("")};
    if (rule.ask.empty() && rule.action >= Rule::Action::hold) rule.ask = site.guide.ask;

    if (rule.limits.empty() && rule.when.empty() && !rule.limits_running() &&
        section.get("action") == nullptr)
        section.refuse_key("name", "this rule would refuse every job that it is for",
                           R"(add a limit or a "when"; or if that is meant, action = "refuse")");
    each_leaf(rule.when, [&](const Test& test) { check_names_in_test(section, test, site); });
    if (section.get("per") != nullptr && !rule.limits_running())
        section.refuse_key("per", "per applies only to limits on what runs at once",
                           "use max_running_gpus or max_running_jobs, or remove it");
    if (rule.limits_running() && section.get("action") != nullptr)
        section.refuse_key("action", "a job over a limit on what is running simply waits",
                           "remove the action, or make it a rule of its own");
    if (std::ranges::find(site.policy, rule.name, &Rule::name) != site.policy.end())
        section.refuse_key("name", formatted("the rule {} is declared twice", in_quotes(rule.name)),
                           "rename one of them");
    return rule;
}

}  // namespace

void read_rules(const Section& top, Site& site) {
    const Strings keys = items(
        "name queues accounts qos users except when max_time max_gpus max_nodes max_cpus "
        "max_memory "
        "max_array_size "
        "only require max_running_jobs max_running_gpus per action reason fix ask",
        " ");
    for (const auto* node : top.tables("rules"))
        site.policy.push_back(read_rule({*node, "[[rules]]", keys}, site));
}

}  // namespace berth

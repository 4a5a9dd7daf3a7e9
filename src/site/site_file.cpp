#include "site/site_file.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/error.h"
#include "base/format.h"
#include "base/host_list.h"
#include "base/suggest.h"
#include "site/section.h"

namespace berth {
namespace {

constexpr int kMostGpus = 1024;

// Names appear in job ids, listings and paths.
std::string parse_name(std::string_view text) {
    const auto allowed = [](char c) {
        return is_letter(c) || is_digit(c) || c == '-' || c == '_' || c == '.';
    };
    if (!text.empty() && text.size() <= 64 && std::ranges::all_of(text, allowed))
        return std::string(text);
    fail(Code::bad_value, in_quotes(text) + " cannot be a name",
         "use up to 64 letters, digits and - _ .");
}

Mib parse_memory(std::string_view text) {
    if (all_digits(text))
        fail(Code::bad_value, in_quotes(text) + " has no unit",
             formatted(R"(write "{0}G" or "{0}M")", text));
    return parse_size(text, SizeUnit::mib);
}

std::string parse_text(std::string_view text) { return std::string(text); }

std::string parse_path(std::string_view text) {
    if (text.starts_with('/')) return std::string(text);
    fail(Code::bad_value, in_quotes(text) + " is not an absolute path", "start it with /");
}

auto at_least(Seconds least) {
    return [=](std::string_view text) {
        if (const Seconds duration = parse_duration(text); duration >= least) return duration;
        fail(Code::bad_value, in_quotes(text) + " is too short",
             "give at least " + format_duration(least));
    };
}

// Whether the value is `chosen` rather than `other`.
auto is_choice(const char* chosen, const char* other) {
    return [=](std::string_view text) {
        require_one_of(text, {chosen, other}, "a choice here");
        return text == chosen;
    };
}

class SiteReader {
public:
    explicit SiteReader(const std::string& host) : host_(host) {}

    Site read(const toml::table& root) {
        const Section top(root, "the site",
                          {"name",
                           "cpu",
                           "kill_grace",
                           "accept_unknown_names",
                           "requeue",
                           "confine",
                           "tmp",
                           "operators",
                           "operator_hosts",
                           "networks",
                           "contact_timeout",
                           "lease",
                           "detach_grace",
                           "commands",
                           "mail",
                           "certificate_lifetime",
                           "hooks",
                           "nodes",
                           "queues",
                           "accounts",
                           "lsf",
                           "engine"});
        site_.name = top.read("name", parse_name).value_or("berth");
        site_.kill_grace = top.read("kill_grace", parse_duration);
        site_.accept_unknown_names = top.flag("accept_unknown_names");
        site_.requeue = top.flag("requeue");
        read_node_rules(top);
        read_access(top);
        for (const auto* node : top.tables("commands"))
            read_command({*node, "[[commands]]", {"name", "run", "summary"}});
        if (const auto* node = top.get("engine")) read_engine({*node, "[engine]", {"kind"}});
        if (const auto* node = top.get("lsf")) read_lsf({*node, "[lsf]", {"memory_per", "unit"}});

        if (const auto* node = top.get("mail"))
            read_mail({*node, "[mail]", {"sendmail", "domain"}});

        for (const auto* node : top.tables("nodes")) {
            read_nodes(
                {*node, "[[nodes]]", {"names", "cpus", "memory", "gpus", "features", "role"}});
        }
        if (site_.nodes.empty()) add_node({.name = host_});
        for (const auto* node : top.tables("queues")) {
            read_queue({*node,
                        "[[queues]]",
                        {"name", "nodes", "default", "default_memory_per_cpu", "default_time",
                         "max_time", "allow", "share_gpus"}});
        }
        if (site_.queues.empty()) site_.queues.push_back({.name = "main", .has_every_node = true});
        if (site_.default_queue.empty()) site_.default_queue = site_.queues.front().name;
        return site_;
    }

private:
    void read_node_rules(const Section& top) {
        NodeRules& rules = site_.rules;
        rules.cpu_is_core = top.read("cpu", is_choice("core", "thread")).value_or(false);
        rules.confine = top.flag("confine", true);
        rules.tmp_folder = top.read("tmp", parse_path).value_or(rules.tmp_folder);
        rules.contact_timeout =
            top.read("contact_timeout", at_least(Seconds{2})).value_or(rules.contact_timeout);
        rules.lease = top.read("lease", at_least(rules.contact_timeout)).value_or(Seconds{0});
        rules.detach_grace =
            top.read("detach_grace", at_least(Seconds{1})).value_or(rules.detach_grace);
        if (top.get("hooks") == nullptr) return;
        const Section section(*top.get("hooks"), "[hooks]",
                              {"prolog", "epilog", "health_check", "timeout", "health_interval"});
        Hooks& hooks = rules.hooks;
        hooks.prolog = section.read("prolog", parse_path).value_or("");
        hooks.epilog = section.read("epilog", parse_path).value_or("");
        hooks.health_check = section.read("health_check", parse_path).value_or("");
        hooks.timeout = section.read("timeout", at_least(Seconds{1})).value_or(hooks.timeout);
        hooks.health_interval =
            section.read("health_interval", at_least(Seconds{1})).value_or(hooks.health_interval);
    }

    void read_access(const Section& top) {
        site_.operators = top.list("operators").value_or(People{});
        site_.operator_hosts = top.read("operator_hosts", expand_hosts).value_or(Strings{});
        site_.certificate_lifetime = top.read("certificate_lifetime", at_least(Seconds{4}))
                                         .value_or(site_.certificate_lifetime);
        top.read("networks", [&](std::string_view text) {
            for (const auto& item : split(text, ","))
                site_.networks.push_back(Network::parse(trim(item)));
            return true;
        });
        for (const auto* node : top.tables("accounts")) {
            const Section account(*node, "[[accounts]]", {"name", "allow"});
            account.require("name", R"("vision")");
            site_.accounts.push_back(
                {account.read("name", parse_text).value_or(""), account.list("allow")});
        }
    }

    void read_command(const Section& section) {
        section.require("name", R"("gpush")");
        section.require("run", R"("berth shell --gpus 1")");
        SiteCommand command{section.read("name", parse_name).value_or(""),
                            section.read("run", parse_text).value_or(""),
                            section.read("summary", parse_text).value_or("")};
        if (section.get("run")->is_array() || trim(command.line, " \t\n").empty())
            section.refuse_key("run", "run is not a line of sh",
                               R"(write it like "berth shell --gpus 1")");
        if (!is_letter(command.name.front()))
            section.refuse_key("name", "a command's name must start with a letter", "rename it");
        if (std::ranges::find(site_.commands, command.name, &SiteCommand::name) !=
            site_.commands.end()) {
            section.refuse_key(
                "name", formatted("the command {} is declared twice", in_quotes(command.name)),
                "rename one of them");
        }
        site_.commands.push_back(std::move(command));
    }

    static void read_engine(const Section& engine) {
        engine.read("kind", [](std::string_view kind) {
            if (kind == "berth") return true;
            fail(Code::unsupported, "berth cannot send jobs to another scheduler",
                 "remove [engine] to run them with berth");
        });
    }

    void read_mail(const Section& mail) {
        site_.sendmail = mail.read("sendmail", parse_path).value_or("");
        site_.mail_domain = mail.read("domain", parse_name).value_or("");
    }

    void read_lsf(const Section& lsf) {
        site_.lsf.memory_per_slot =
            lsf.read("memory_per", is_choice("slot", "host")).value_or(true);
        site_.lsf.unit = lsf.read("unit", parse_size_unit);
    }

    Strings read_hosts(const Section& section, std::string_view key) const {
        Strings hosts = section.read(key, expand_hosts).value_or(node_names_);
        if (hosts.empty())
            section.refuse_key(key, formatted("{} is empty", key), "name at least one node");
        std::ranges::replace(hosts, std::string("localhost"), host_);
        return hosts;
    }

    static DeclaredGpus read_gpus(const Section& nodes) {
        const auto count = [](std::string_view text) {
            return static_cast<int>(parse_number(text, 0, kMostGpus));
        };
        if (!nodes.get("gpus")->is_table()) return {.count = nodes.read("gpus", count).value_or(0)};
        const Section gpus(*nodes.get("gpus"), "gpus", {"model", "count", "memory"});
        gpus.require("count", "2");
        return {.model = gpus.read("model", parse_text).value_or(""),
                .count = gpus.read("count", count).value_or(0),
                .memory = gpus.read("memory", parse_memory).value_or(0)};
    }

    void read_nodes(const Section& nodes) {
        nodes.require("names", R"("gpu[01-04]")");
        DeclaredNode node{.cpus = nodes.read("cpus", parse_positive),
                          .memory = nodes.read("memory", parse_memory),
                          .features = nodes.list("features").value_or(Strings{}),
                          .role = nodes.read("role", is_choice("login", "compute")).value_or(false)
                                      ? Role::login
                                      : Role::compute};
        if (nodes.get("gpus") != nullptr) node.gpus = read_gpus(nodes);
        for (const auto& name : read_hosts(nodes, "names")) {
            if (is_among(name, node_names_)) {
                nodes.refuse_key("names",
                                 formatted("the node {} is declared twice", in_quotes(name)),
                                 "remove one of them");
            }
            node.name = name;
            add_node(node);
        }
    }

    void add_node(const DeclaredNode& node) {
        site_.nodes.push_back(node);
        node_names_.push_back(node.name);
    }

    void read_queue(const Section& section) {
        section.require("name", R"("main")");
        Queue queue{.name = section.read("name", parse_name).value_or(""),
                    .nodes = read_hosts(section, "nodes"),
                    .has_every_node = section.get("nodes") == nullptr,
                    .default_memory_per_cpu =
                        section.read("default_memory_per_cpu", parse_memory).value_or(0),
                    .default_time = section.read("default_time", parse_duration),
                    .max_time = section.read("max_time", parse_duration),
                    .allow = section.list("allow"),
                    .shares_gpus = section.flag("share_gpus")};
        if (site_.find_queue(queue.name) != nullptr) {
            section.refuse_key("name",
                               formatted("the queue {} is declared twice", in_quotes(queue.name)),
                               "rename one of them");
        }
        for (const auto& node : queue.nodes) {
            if (is_among(node, node_names_)) continue;
            section.refuse_key("nodes", "there is no node " + in_quotes(node),
                               suggestion(node, node_names_));
        }
        if (queue.max_time == Seconds{0})
            section.refuse_key("max_time", "max_time is zero", "leave it out for no limit");
        if (queue.max_time && queue.default_time > queue.max_time) {
            section.refuse_key("default_time", "default_time is longer than max_time",
                               "lower it, or raise max_time");
        }
        if (section.flag("default") && !site_.default_queue.empty()) {
            section.refuse_key("default",
                               in_quotes(site_.default_queue) + " is the default queue already",
                               "keep only one default");
        }
        if (section.flag("default")) site_.default_queue = queue.name;
        site_.queues.push_back(std::move(queue));
    }

    const std::string& host_;
    Site site_;
    Strings node_names_;
};

}  // namespace

Site parse_site(std::string_view bytes, std::string_view file, const std::string& host) {
    const std::string text = decode_text(bytes);
    try {
        return SiteReader(host).read(parse_toml(text));
    } catch (const Failure& failure) {
        failure.error().file = file;
        locate(failure.error(), file, text);
        throw;
    }
}

Site detected_site(const std::string& host) {
    return parse_site("accept_unknown_names = true", "", host);
}

}  // namespace berth

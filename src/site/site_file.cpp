#include "site/site_file.h"

#include <toml++/toml.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/error.h"
#include "base/format.h"
#include "base/host_list.h"
#include "base/suggest.h"

namespace berth {
namespace {

constexpr int kMostGpus = 1024;

[[noreturn]] void refuse(const toml::source_region& region, std::string message, std::string fix) {
    const auto& [begin, end, path] = region;
    const auto length =
        end.line == begin.line && end.column > begin.column ? end.column - begin.column : 0;
    fail({.code = Code::bad_site,
          .message = std::move(message),
          .fix = std::move(fix),
          .place = {static_cast<int>(begin.line), static_cast<int>(begin.column) - 1,
                    static_cast<int>(length)}});
}

// One table of the file. Refuses keys that it was not told of, and values of the wrong type.
class Section {
public:
    Section(const toml::node& node, std::string_view what, const Strings& keys)
        : table_(node.as_table()), what_(what) {
        if (table_ == nullptr)
            refuse(node.source(), formatted("{} must be a table", what), "see docs/site-file.md");
        for (const auto& [key, value] : *table_) {
            if (is_among(key.str(), keys)) continue;
            refuse(key.source(), formatted("{} has no key {}", what, in_quotes(key.str())),
                   suggestion(key.str(), keys));
        }
    }

    const toml::node* get(std::string_view key) const { return table_->get(key); }

    [[noreturn]] void refuse_key(std::string_view key, std::string message, std::string fix) const {
        refuse(get(key) == nullptr ? table_->source() : get(key)->source(), std::move(message),
               std::move(fix));
    }

    void require(std::string_view key, std::string_view example) const {
        if (get(key) == nullptr)
            refuse_key(key, formatted("{} needs '{}'", what_, key),
                       formatted("add {} = {}", key, example));
    }

    // Parses a string, or a number as its digits. A list gives its strings, joined by commas.
    template <class Parse>
    auto read(std::string_view key, Parse parse) const -> std::optional<decltype(parse(""))> {
        if (get(key) == nullptr) return std::nullopt;
        const std::string text = text_of(key, *get(key));
        try {
            return parse(text);
        } catch (const Failure& failure) {
            refuse_key(key, formatted("{}: {}", key, failure.what()), failure.error().fix);
        }
    }

    bool flag(std::string_view key) const {
        if (get(key) == nullptr) return false;
        if (const auto value = get(key)->value_exact<bool>()) return *value;
        refuse_key(key, formatted("{} must be true or false", key),
                   formatted("write {} = true, without quotes", key));
    }

    std::vector<const toml::node*> tables(std::string_view key) const {
        std::vector<const toml::node*> found;
        if (get(key) == nullptr) return found;
        if (!get(key)->is_array()) {
            refuse_key(key, formatted("{} must be a list of tables", key),
                       formatted("write [[{}]], with two brackets", key));
        }
        for (const auto& element : *get(key)->as_array()) found.push_back(&element);
        return found;
    }

private:
    std::string text_of(std::string_view key, const toml::node& node) const {
        if (auto text = node.value_exact<std::string>()) return *text;
        if (const auto number = node.value_exact<std::int64_t>()) return std::to_string(*number);
        if (!node.is_array()) {
            refuse_key(key, formatted("{} must be a string or a whole number", key),
                       "put text in double quotes");
        }
        Strings parts;
        for (const auto& element : *node.as_array()) parts.push_back(text_of(key, element));
        return join(parts, ",");
    }

    const toml::table* table_;
    std::string_view what_;
};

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
                          {"name", "cpu", "kill_grace", "accept_unknown_names", "nodes", "queues",
                           "lsf", "engine"});
        site_.name = top.read("name", parse_name).value_or("berth");
        site_.cpu_is_core = top.read("cpu", is_choice("core", "thread")).value_or(false);
        site_.kill_grace = top.read("kill_grace", parse_duration);
        site_.accept_unknown_names = top.flag("accept_unknown_names");
        if (const auto* node = top.get("engine")) read_engine({*node, "[engine]", {"kind"}});
        if (const auto* node = top.get("lsf")) read_lsf({*node, "[lsf]", {"memory_per", "unit"}});

        for (const auto* node : top.tables("nodes")) {
            read_nodes({*node, "[[nodes]]", {"names", "cpus", "memory", "gpus", "features"}});
        }
        if (site_.nodes.empty()) add_node({.name = host_});
        for (const auto* node : top.tables("queues")) {
            read_queue({*node,
                        "[[queues]]",
                        {"name", "nodes", "default", "default_memory_per_cpu", "default_time",
                         "max_time"}});
        }
        if (site_.queues.empty()) site_.queues.push_back({.name = "main", .nodes = node_names_});
        if (site_.default_queue.empty()) site_.default_queue = site_.queues.front().name;
        return site_;
    }

private:
    static void read_engine(const Section& engine) {
        engine.read("kind", [](std::string_view kind) {
            if (kind == "berth") return true;
            fail(Code::unsupported, "berth cannot send jobs to another scheduler",
                 "remove [engine] to run them with berth");
        });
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
        return {.model = gpus.read("model", [](std::string_view text) { return std::string(text); })
                             .value_or(""),
                .count = gpus.read("count", count).value_or(0),
                .memory = gpus.read("memory", parse_memory).value_or(0)};
    }

    void read_nodes(const Section& nodes) {
        nodes.require("names", R"("gpu[01-04]")");
        DeclaredNode node{
            .cpus = nodes.read("cpus", parse_positive),
            .memory = nodes.read("memory", parse_memory),
            .features = nodes.read("features", [](std::string_view text) { return items(text); })
                            .value_or(Strings{})};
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
                    .default_memory_per_cpu =
                        section.read("default_memory_per_cpu", parse_memory).value_or(0),
                    .default_time = section.read("default_time", parse_duration),
                    .max_time = section.read("max_time", parse_duration)};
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

toml::table parse_toml(const std::string& text) {
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        const std::string plain = plain_punctuation(text);
        if (plain != text) return parse_toml(plain);
        refuse(
            error.source(), std::string(error.description()),
            R"(write each line as key = value, with text and sizes in double quotes: memory = "64G")");
    }
}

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

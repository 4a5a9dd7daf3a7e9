#include "config/site/own_sites.h"

#include "base/encoding.h"
#include "config/site/section.h"
#include "config/site/values.h"

namespace berth {
namespace {

// ssh would take a leading dash for an option, and may put the name in a ProxyCommand.
std::string parse_alias(std::string_view text) {
    const auto is_plain = [](char c) {
        return is_letter(c) || is_digit(c) || contains("-_.@+", {&c, 1});
    };
    if (!text.empty() && !text.starts_with('-') && std::ranges::all_of(text, is_plain))
        return std::string(text);
    fail(Code::bad_value, in_quotes(text) + " is not an ssh alias",
         "give a Host of ~/.ssh/config, or USER@HOST; options go in ssh_options");
}

Strings words_in(const Section& section, std::string_view key) {
    Strings words;
    if (section.get(key) == nullptr) return words;
    if (!section.get(key)->is_array())
        section.refuse_key(key, formatted("{} is not a list", key),
                           R"(write it like ["-p", "2222"])");
    for (const toml::node& word : *section.get(key)->as_array()) {
        if (!word.is_string())
            section.refuse_key(key, formatted("{} has something that is not text", key),
                               "put each word in quotes");
        words.push_back(word.value_or(std::string{}));
    }
    return words;
}

}  // namespace

std::vector<OwnSite> parse_own_sites(std::string_view bytes, std::string_view file) {
    const std::string text = decode_text(bytes, file);
    try {
        const toml::table root = parse_toml(text);
        const Section top(root, "the settings", {"sites", "notify"});
        if (top.get("sites") == nullptr) return {};
        const Strings names = keys_of(*top.get("sites"));
        const Section all(*top.get("sites"), "[sites]", names);
        std::vector<OwnSite> sites;
        for (const auto& name : names) {
            const Section one(*all.get(name), "a site",
                              {"ssh", "ssh_options", "folder", "file", "engine"});
            sites.push_back(
                {{parse_name(name), one.read("ssh", parse_alias).value_or(""),
                  words_in(one, "ssh_options"), one.read("folder", parse_text).value_or("~/berth")},
                 one.read("file", parse_text).value_or(""),
                 one.read("engine", choice_of<Dialect>({"berth", "slurm", "pbs", "lsf"}))});
        }
        return sites;
    } catch (const Failure& failure) {
        failure.error().file = file;
        locate(failure.error(), file, text);
        throw;
    }
}

std::vector<NotifyTarget> parse_default_targets(std::string_view bytes, std::string_view file) {
    // A mistake among the sites is no concern of a job on this host.
    if (!contains(bytes, "notify")) return {};

    const std::string text = decode_text(bytes, file);
    try {
        const toml::table root = parse_toml(text);
        const Section top(root, "the settings", {"sites", "notify"});
        const toml::node* notify = top.get("notify");
        if (notify == nullptr) {
            // A line that was added at the end of the file is in its last table, which refuses it.
            parse_own_sites(bytes, file);
            return {};
        }
        if (notify->is_string()) return parse_notify_targets({notify->value_or(std::string{})});
        if (!notify->is_array())
            top.refuse_key("notify", "notify is neither text nor a list",
                           R"(write it like notify = "me@example.org", above any [table])");
        return parse_notify_targets(words_in(top, "notify"));
    } catch (const Failure& failure) {
        failure.error().file = file;
        throw;
    }
}

}  // namespace berth

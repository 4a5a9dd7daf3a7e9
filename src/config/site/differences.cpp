#include "config/site/differences.h"

#include <map>
#include <sstream>

#include "base/encoding.h"
#include "base/format.h"
#include "config/site/section.h"

namespace berth {
namespace {

using Keys = std::map<std::string, std::string>;
// By title. The keys at the top of the file have an empty one.
using Tables = std::map<std::string, Keys>;

std::string on_one_line(const toml::node& value) {
    std::ostringstream text;
    text << toml::node_view(value);
    return join(items(text.str(), " \n"), " ");
}

Keys keys_and_values(const toml::table& table) {
    Keys keys;
    for (const auto& [key, value] : table) keys[std::string(key.str())] = on_one_line(value);
    return keys;
}

// Each table of a list goes by its name, or else by its place.
void add_list(const std::string& key, const toml::array& list, Tables& tables) {
    int place = 0;
    for (const toml::node& node : list) {
        ++place;
        Keys keys = keys_and_values(*node.as_table());
        std::string name = std::to_string(place);
        for (const char* naming : {"name", "names"}) {
            if (auto named = keys.extract(naming)) name = trim(named.mapped(), "'\"");
        }
        tables[formatted("[[{}]] {}", key, name)] = std::move(keys);
    }
}

Tables tables_in(const std::string& bytes) {
    Tables tables{{"", {}}};
    const toml::table root = parse_toml(decode_text(bytes, {}));
    for (const auto& [name, value] : root) {
        const std::string key(name.str());
        if (value.is_array_of_tables()) {
            add_list(key, *value.as_array(), tables);
        } else if (value.is_table()) {
            tables[formatted("[{}]", key)] = keys_and_values(*value.as_table());
        } else {
            tables[""][key] = on_one_line(value);
        }
    }
    return tables;
}

void compare_keys(const std::string& title, const Keys& before, const Keys& after, Strings& lines) {
    const std::string where = title.empty() ? "" : title + ": ";
    for (const auto& [key, value] : before) {
        if (!after.contains(key)) lines.push_back(formatted("- {}{} = {}", where, key, value));
    }
    for (const auto& [key, value] : after) {
        if (!before.contains(key)) {
            lines.push_back(formatted("+ {}{} = {}", where, key, value));
        } else if (before.at(key) != value) {
            lines.push_back(formatted("~ {}{} = {}, was {}", where, key, value, before.at(key)));
        }
    }
}

}  // namespace

Strings site_differences(const std::string& before, const std::string& after) {
    const Tables old_tables = tables_in(before);
    const Tables new_tables = tables_in(after);
    Strings lines;
    for (const auto& [title, keys] : old_tables) {
        if (!new_tables.contains(title)) lines.push_back("- " + title);
    }
    for (const auto& [title, keys] : new_tables) {
        const bool is_new = !old_tables.contains(title);
        if (is_new) lines.push_back("+ " + title);
        compare_keys(title, is_new ? Keys{} : old_tables.at(title), keys, lines);
    }
    return lines;
}

}  // namespace berth

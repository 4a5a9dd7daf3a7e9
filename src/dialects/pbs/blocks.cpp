// The three forms of a list of attributes.
#include <algorithm>

#include "base/format.h"
#include "base/suggest.h"
#include "dialects/pbs/pbs.h"
#include "dialects/pbs/status.h"

namespace berth::pbs {
namespace {

Tree& branch(Tree& parent, std::string_view key) {
    const auto found = std::ranges::find(parent.children, key, &Tree::key);
    return found == parent.children.end() ? parent.children.emplace_back(Tree{std::string(key)})
                                          : *found;
}

// A list or an object is written as its members, with commas between them.
std::string flat_value(const Tree& attribute) {
    Strings members;
    for (const Tree& member : attribute.children)
        members.push_back(member.key.empty()
                              ? member.value
                              : member.key + "=" + replaced(member.value, ",", "\\,"));
    return members.empty() ? attribute.value
                           : join(members, attribute.kind == Tree::Kind::list ? ", " : ",");
}

}  // namespace

BlockFormat block_format(const Settings& settings) {
    return settings
        .read("F",
              [](std::string_view text) {
                  require_one_of(lower(text), {"json", "dsv"}, "a format");
                  return lower(text) == "json" ? BlockFormat::json : BlockFormat::dsv;
              })
        .value_or(BlockFormat::text);
}

std::string blocks_text(const Blocks& blocks, std::string_view heading, const Settings& settings) {
    const bool delimited = block_format(settings) == BlockFormat::dsv;
    const std::string delimiter = settings.text("D").value_or("|");
    std::string text;
    for (const Block& block : blocks) {
        if (heading.empty()) {
            text += (delimited ? "Name=" : "") + block.name;
        } else {
            text += formatted("{}: {}", heading, block.name);
        }
        for (const Tree& attribute : block.attributes) {
            const std::string value = flat_value(attribute);
            text += delimited ? formatted("{}{}={}", delimiter, attribute.key,
                                          delimited_value(value, delimiter))
                              : formatted("\n    {}{} = {}", heading.empty() ? " " : "",
                                          attribute.key, printable(value));
        }
        text += delimited ? "\n" : "\n\n";
    }
    return text;
}

Tree blocks_tree(const Blocks& blocks, std::string key, const Viewpoint& from) {
    Tree root{
        .children = {Tree::number("timestamp",
                                  std::chrono::floor<Seconds>(from.now).time_since_epoch().count()),
                     Tree::text("pbs_version", std::string(kVersion)),
                     Tree::text("pbs_server", from.cluster)}};
    if (blocks.empty()) return root;
    Tree& all = root.children.emplace_back(Tree{std::move(key)});
    for (const Block& block : blocks) {
        Tree& one = all.children.emplace_back(Tree{block.name});
        for (const Tree& attribute : block.attributes) {
            const auto [group, member, is_nested] = cut(attribute.key, '.');
            (is_nested ? branch(one, group) : one).children.emplace_back(attribute).key =
                is_nested ? member : group;
        }
    }
    return root;
}

std::string size_text(Mib size) {
    return size % 1024 == 0 && size > 0 ? formatted("{}gb", size / 1024) : formatted("{}mb", size);
}

}  // namespace berth::pbs

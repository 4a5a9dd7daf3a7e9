// The JSON of qstat, pbsnodes, bjobs, bqueues and bhosts.
#include "base/interface.h"
#include "client/views/json/values.h"
#include "dialects/pbs/pbs.h"

namespace berth::json {
namespace {

// The names are known to differ, so they are not looked up.
Json object_of(const std::vector<std::pair<std::string, std::string>>& pairs) {
    Json::object_t members;
    for (const auto& [name, value] : pairs) members.emplace_back(name, value);
    return members;
}

Json block_json(const pbs::Block& block) {
    const Overloaded to_json{
        [](const pbs::Attribute::Variables& variables) { return object_of(variables); },
        [](const auto& plain) { return Json(plain); }};

    Json json = Json::object();
    for (const pbs::Attribute& attribute : block.attributes) {
        const auto [group, member, is_nested] = cut(attribute.name, '.');
        Json& outer = json[std::string(group)];
        Json& place = is_nested ? outer[std::string(member)] : outer;
        place = std::visit(to_json, attribute.value);
    }
    return json;
}

}  // namespace

Writer Writer::for_pbs(const std::string& key, const Viewpoint& from) {
    Json json;
    json["timestamp"] = std::chrono::floor<Seconds>(from.now).time_since_epoch().count();
    json["pbs_version"] = pbs::kVersion;
    json["pbs_server"] = from.cluster;
    // PBS leaves the key out if there are no blocks.
    std::string without_key = dump(json);
    json[key] = Json::object();
    Writer writer = from_empty(dump(json));
    writer.empty_ = std::move(without_key);
    return writer;
}

std::string Writer::add(const pbs::Block& block) {
    return add_item(std::string(trim(dump(block.name), "\n")) + ": " + dump(block_json(block)));
}

std::string pbs_blocks(const pbs::Blocks& blocks, const std::string& key, const Viewpoint& from) {
    Writer writer = Writer::for_pbs(key, from);
    std::string text;
    for (const pbs::Block& block : blocks) text += writer.add(block);
    return text + writer.finish();
}

std::string lsf_records(const std::string& command, const std::string& counted,
                        const std::vector<lsf::Record>& records) {
    Json json;
    json["COMMAND"] = command;
    json[counted] = records.size();
    json["RECORDS"] = list_of(records, object_of);
    return dump(json);
}

}  // namespace berth::json

#include "client/views/json/slurm_values.h"

#include "base/signal_names.h"
#include "client/views/json.h"
#include "dialects/slurm/status/job_words.h"

namespace berth::json {

Json slurm_number(std::optional<std::int64_t> value) {
    return {{"set", value.has_value()}, {"infinite", false}, {"number", value.value_or(0)}};
}

Json slurm_infinity() { return {{"set", false}, {"infinite", true}, {"number", 0}}; }

std::int64_t epoch_seconds(std::optional<Instant> at) {
    return std::chrono::floor<Seconds>(at.value_or(Instant{})).time_since_epoch().count();
}

Json slurm_time(std::optional<Instant> at) { return slurm_number(epoch_seconds(at)); }

Json slurm_limit(std::optional<Seconds> limit) {
    if (!limit) return slurm_infinity();
    return slurm_number(std::chrono::ceil<std::chrono::minutes>(*limit).count());
}

Json slurm_exit_code(ExitStatus status) {
    const bool was_signalled = status.signal != 0;
    const char* after_exit = status.code == 0 ? "SUCCESS" : "ERROR";
    Json json;
    json["status"] = Json::array({was_signalled ? "SIGNALED" : after_exit});
    json["return_code"] = was_signalled ? slurm_number({}) : slurm_number(status.code);
    json["signal"]["id"] = was_signalled ? slurm_number(status.signal) : slurm_number({});
    json["signal"]["name"] = was_signalled ? replaced(signal_name(status.signal), "SIG", "") : "";
    return json;
}

Json slurm_memory_per_cpu(const JobView& view) {
    const Mib size = view.spec().resources.memory_per_cpu;
    return size > 0 ? slurm_number(size) : slurm_number({});
}

Json slurm_memory_per_node(const JobView& view) {
    const bool is_per_cpu = view.spec().resources.memory_per_cpu > 0;
    return is_per_cpu ? slurm_number({}) : slurm_number(slurm::least_memory(view));
}

std::string without_null(const std::string& text) { return text == "(null)" ? "" : text; }

void set_each(Json& object, std::string_view keys, const Json& value) {
    for (const std::string& key : items(keys, " ")) object[key] = value;
}

Writer Writer::for_slurm(const std::string& key, const Viewpoint& from) {
    Json json;
    Json& meta = json["meta"];
    meta["plugin"] = {{"type", ""},
                      {"name", ""},
                      {"data_parser", "data_parser/v0.0.44"},
                      {"accounting_storage", "accounting_storage/slurmdbd"}};
    set_each(meta["client"], "source user group", "");
    meta["command"] = Json::array();
    // Programs go by this version to know the shape.
    meta["slurm"] = {{"version", {{"major", "25"}, {"micro", "0"}, {"minor", "11"}}},
                     {"release", "25.11.0"},
                     {"cluster", from.cluster}};
    set_each(json, "errors warnings", Json::array());
    set_each(json, "last_backfill last_update", slurm_time(from.now));
    json[key] = Json::array();
    return from_empty(dump(json));
}

}  // namespace berth::json

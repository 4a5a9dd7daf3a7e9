// How values look in every JSON that berth prints. Only this folder and the web server's
// views include the slow header.
#pragma once

#include <nlohmann/json.hpp>

#include "client/views/json.h"

namespace berth::json {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD.
inline std::string dump(const Json& value) {
    return value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
inline Json or_null(std::int64_t amount) { return amount == 0 ? Json() : Json(amount); }

template <class Value>
Json or_null(const std::optional<Value>& value) {
    return value ? Json(*value) : Json();
}

// UTC, to the millisecond.
inline Json timestamp(std::optional<Instant> at) {
    return at ? Json(format_utc_time(*at)) : Json();
}

template <class Item, class Convert>
Json list_of(const std::vector<Item>& items, Convert convert) {
    Json list = Json::array();
    for (const Item& item : items) list.push_back(convert(item));
    return list;
}

// One object of --json each, for a caller that puts them together in its own way.
Json job_value(const JobView& view, Instant now);
Json node_value(const NodeView& view);

inline Json index_json(const Gpu& gpu) { return gpu.index < 0 ? Json() : Json(gpu.index); }

inline Json share_json(const std::optional<GpuShare>& share) {
    if (!share) return {};
    return {{"memory_mib", or_null(share->memory)},
            {"fraction", share->memory > 0 ? Json() : Json(share->thousandths / 1000.0)},
            {"is_limit", share->is_limit}};
}

}  // namespace berth::json

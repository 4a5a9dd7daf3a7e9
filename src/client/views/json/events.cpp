// Events, and the operators' notice.
#include "client/views/json/values.h"

namespace berth::json {
namespace {

Json event_json(const Event& event) {
    return {{"serial", event.serial},
            {"time", timestamp(event.at)},
            {"kind", name_of(event.kind)},
            {"job", event.job ? Json(event.job->id) : Json()},
            {"array_tasks", event.job ? or_null(event.job->tasks.text()) : Json()},
            {"user", or_null(event.owner)},
            {"nodes", event.nodes},
            {"gpu", or_null(event.gpu)},
            {"by", or_null(event.by)},
            {"text", or_null(event.fullest_text())}};
}

}  // namespace

Writer Writer::for_events() { return from_empty(dump({{"events", Json::array()}})); }

std::string Writer::add(const Event& event) { return add_item(dump(event_json(event))); }

std::string event_line(const std::vector<Event>& events) {
    const Json line{{"events", list_of(events, event_json)}};
    return line.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string event_page(const EventPage& page) {
    return dump({{"events", list_of(page.events, event_json)}, {"more", page.more}});
}

std::string notice(const std::string& text) { return dump({{"notice", or_null(text)}}); }

}  // namespace berth::json

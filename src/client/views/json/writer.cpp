// The layout of a Writer's pieces, which is that of dump().
#include "base/format.h"
#include "client/views/json.h"

namespace berth::json {

Writer Writer::from_empty(std::string empty) {
    const std::size_t bracket = empty.find_last_of("[{");
    std::string opening = empty.substr(0, bracket + 1);
    const char closing = empty.at(bracket + 1);
    return {std::move(empty), std::move(opening), closing};
}

std::string Writer::add_item(std::string_view item) {
    const std::string before = has_items_ ? "," : opening_;
    has_items_ = true;
    return before + "\n    " + replaced(trim(item, "\n"), "\n", "\n    ");
}

std::string Writer::finish() const {
    return has_items_ ? formatted("\n  {}\n}}\n", closing_) : empty_;
}

}  // namespace berth::json

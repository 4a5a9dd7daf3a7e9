// What a listing hands over to be written as JSON.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace berth {

struct Tree {
    enum class Kind : std::uint8_t { text, number, object, list, flag, null, real };

    std::string key;  // within an object
    Kind kind = Kind::object;
    std::string value;
    std::vector<Tree> children;
    double amount = 0;

    static Tree text(std::string key, std::string value) {
        return {std::move(key), Kind::text, std::move(value)};
    }
    static Tree texts(std::string key, const std::vector<std::string>& values) {
        Tree list{std::move(key), Kind::list};
        for (const auto& one : values) list.children.push_back(text({}, one));
        return list;
    }
    static Tree real(std::string key, double amount) {
        return {std::move(key), Kind::real, {}, {}, amount};
    }
    static Tree flag(std::string key, bool value) {
        return {std::move(key), Kind::flag, value ? "true" : ""};
    }
    static Tree object(std::string key, std::vector<Tree> members) {
        return {std::move(key), Kind::object, {}, std::move(members)};
    }
    // Of objects, each with the members that `members_of` gives for an item.
    template <class Items, class Members>
    static Tree list(std::string key, const Items& items, const Members& members_of) {
        Tree list{std::move(key), Kind::list};
        for (const auto& item : items) list.children.push_back(object({}, members_of(item)));
        return list;
    }
    static Tree null(std::string key) { return {std::move(key), Kind::null}; }
    static Tree number(std::string key, std::int64_t value) {
        return {std::move(key), Kind::number, std::to_string(value)};
    }
};

}  // namespace berth

#include "base/host_list.h"

#include <algorithm>

#include "base/error.h"
#include "base/format.h"
#include "base/units.h"

namespace berth {
namespace {

constexpr std::size_t kLongestHostName = 253;

[[noreturn]] void refuse(std::string_view list) {
    fail(Code::bad_value, formatted("{} is not a list of hosts", in_quotes(list)),
         "write it like n1,n2 or gpu[01-04]");
}

void check_size(std::size_t count, std::string_view list) {
    if (count <= kMaxHosts) return;
    fail(Code::too_large, formatted("{} names more than {} hosts", in_quotes(list), kMaxHosts),
         "check the ranges");
}

// "01-03,7" gives 01, 02, 03 and 7.
Strings expand_numbers(std::string_view ranges, std::string_view list) {
    Strings numbers;
    for (const auto range : split(ranges, ",")) {
        const auto [from, to, ranged] = cut(range, '-');
        const auto first = to_number(from);
        const auto last = ranged ? to_number(to) : first;
        if (!first || !last || *last < *first) refuse(list);
        check_size(numbers.size() + static_cast<std::size_t>(*last - *first) + 1, list);
        for (auto n = *first; n <= *last; ++n)
            numbers.push_back(formatted("{:0{}}", n, from.size()));
    }
    return numbers;
}

// Expands the pattern at the start of `rest` and moves past it.
Strings expand_pattern(std::string_view& rest, std::string_view list) {
    Strings names{""};
    while (!rest.empty() && rest.front() != ',' && rest.front() != ' ') {
        const char c = rest.front();
        Strings endings{std::string(1, c)};
        std::size_t used = 1;
        if (c == '[') {
            if (!contains(rest, "]")) refuse(list);
            used = rest.find(']') + 1;
            endings = expand_numbers(rest.substr(1, used - 2), list);
        } else if (!is_letter(c) && !is_digit(c) && c != '-' && c != '_' && c != '.') {
            refuse(list);
        }

        check_size(names.size() * endings.size(), list);
        Strings longer;
        for (const auto& name : names) {
            if (name.size() >= kLongestHostName) refuse(list);
            for (const auto& ending : endings) longer.push_back(name + ending);
        }
        names = std::move(longer);
        rest.remove_prefix(used);
    }
    if (names.front().starts_with('.')) refuse(list);
    return names;
}

struct NumberedHost {
    std::string_view stem;
    std::string_view digits;
};

NumberedHost split_number(std::string_view host) {
    const std::size_t start = host.find_last_not_of("0123456789") + 1;
    if (!to_number(host.substr(start))) return {.stem = host};
    return {host.substr(0, start), host.substr(start)};
}

std::string next_number(std::string_view digits) {
    return formatted("{:0{}}", to_number(digits).value_or(0) + 1, digits.size());
}

}  // namespace

Strings expand_hosts(std::string_view list) {
    Strings hosts;
    for (std::string_view rest = trim(list, ", "); !rest.empty(); rest = trim(rest, ", ")) {
        for (auto& name : expand_pattern(rest, list)) hosts.push_back(std::move(name));
        check_size(hosts.size(), list);
    }
    return hosts;
}

std::string compress_hosts(const Strings& hosts) {
    Strings groups;
    for (std::size_t at = 0; at < hosts.size();) {
        const std::size_t start = at++;
        const NumberedHost head = split_number(hosts[start]);
        Strings ranges{std::string(head.digits)};
        for (; at < hosts.size() && !head.digits.empty(); ++at) {
            const NumberedHost host = split_number(hosts[at]);
            if (host.stem != head.stem || host.digits.empty()) break;
            if (host.digits == next_number(split_number(hosts[at - 1]).digits)) {
                ranges.back() = formatted("{}-{}", cut(ranges.back(), '-').before, host.digits);
            } else {
                ranges.emplace_back(host.digits);
            }
        }
        groups.push_back(at == start + 1 ? hosts[start]
                                         : formatted("{}[{}]", head.stem, join(ranges, ",")));
    }
    return join(groups, ",");
}

std::string next_host(std::string_view host) {
    const auto [stem, digits] = split_number(host);
    return digits.empty() ? "" : std::string(stem) + next_number(digits);
}

}  // namespace berth

// A site's accounts and QOS, from what sacctmgr prints.
#include <algorithm>

#include "base/format.h"
#include "client/remote/slurm.h"

namespace berth::remote::slurm_text {

void add_qos(std::string_view listing, Import& import) {
    for (const auto& line : items(listing, "\n")) {
        const auto cells = split(line, "|");
        if (cells.size() < 4) continue;
        import.qos.push_back({.name = std::string(cells[0]),
                              .priority = count_in(cells[1]),
                              .preempts = items(cells[2]),
                              .cost = to_decimal(cells[3]).value_or(1)});
        if (std::any_of(cells.begin() + 4, cells.end(),
                        [](std::string_view cell) { return !cell.empty(); }))
            import.left.push_back(
                formatted("QOS {}: its limits, which [[rules]] can stand for", cells[0]));
    }
    if (import.qos.size() == 1 && import.qos[0].name == kUsualQos) import.qos.clear();
}

void add_accounts(std::string_view listing, Import& import) {
    for (const auto& line : items(listing, "\n")) {
        const auto cells = split(line, "|");
        if (cells.size() < 4 || cells[0] == "root") continue;
        if (find_named(import.accounts, cells[0]) == nullptr)
            import.accounts.push_back({std::string(cells[0])});
        Account& account = *std::ranges::find(import.accounts, cells[0], &Account::name);
        if (cells[1].empty()) {
            account.parent = cells[2];
            account.shares = std::max(count_in(cells[3]), 1);
        } else {
            People members = account.allow.value_or(People{});
            if (!is_among(cells[1], members)) members.emplace_back(cells[1]);
            account.allow = std::move(members);
        }

        const std::string note = formatted("account {}: its limits", cells[0]);
        if (std::any_of(cells.begin() + 4, cells.end(),
                        [](std::string_view cell) { return !cell.empty(); }) &&
            !is_among(note, import.left))
            import.left.push_back(note);
    }
}

}  // namespace berth::remote::slurm_text

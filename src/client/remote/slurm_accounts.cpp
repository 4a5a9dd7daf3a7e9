// A site's accounts and QOS with their limits, from what sacctmgr prints.
#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/paths.h"
#include "client/remote/slurm.h"
#include "dialects/slurm/slurm.h"

namespace berth::remote::slurm_text {
namespace {

using Row = std::map<std::string, std::string>;

std::vector<Row> rows_in(std::string_view listing, std::string_view columns) {
    const Strings names = items(columns);
    std::vector<Row> rows;
    for (const auto& line : items(listing, "\n")) {
        const auto cells = split(line, "|");
        if (cells.size() != names.size()) continue;
        Row& row = rows.emplace_back();
        for (std::size_t i = 0; i < names.size(); ++i) row[names[i]] = cells[i];
    }
    return rows;
}

// Turns the limits of one QOS or association into rules, and lists those that cannot be.
class Limits {
public:
    // `scope` says whom the rules are for, and `label` names them in a note.
    Limits(const Row& row, ImportedRule scope, std::string label, Import& import)
        : row_(row), scope_(std::move(scope)), label_(std::move(label)), import_(import) {}

    void for_each_job() {
        std::string keys;
        if (const std::string& time = row_.at("maxwall"); !time.empty())
            keys += formatted("max_time = \"{}s\"\n", slurm::parse_time_limit(time).count());
        for (const std::string& item : items(row_.at("maxtres"))) {
            const auto [resource, amount, has_amount] = cut(item, '=');
            if (resource == "mem") {
                keys += formatted("max_memory = \"{}M\"\n", size_in(amount, SizeUnit::mib));
            } else if (is_among(resource, {"cpu", "node", "gres/gpu"})) {
                keys += formatted("max_{}s = {}\n", base_name(resource), count_in(amount));
            } else {
                leave("maxtres", item);
            }
        }
        add("job", keys);
    }

    // `per` is whose jobs are counted together. berth counts only jobs and GPUs.
    void for_running(const char* jobs_column, const char* tres_column, std::string_view per) {
        std::string keys;
        const std::string& jobs = row_.at(jobs_column);
        if (jobs == "0") add("no-jobs", "action = \"refuse\"\n");
        if (count_in(jobs) > 0) keys += formatted("max_running_jobs = {}\n", count_in(jobs));

        for (const std::string& item :
             tres_column == nullptr ? Strings{} : items(row_.at(tres_column))) {
            const auto [resource, amount, has_amount] = cut(item, '=');
            if (resource != "gres/gpu") {
                leave(tres_column, item);
            } else if (count_in(amount) == 0) {
                add(formatted("no-gpus-{}", per), "max_gpus = 0\n");
            } else {
                keys += formatted("max_running_gpus = {}\n", count_in(amount));
            }
        }
        if (!keys.empty()) add(formatted("each-{}", per), keys + formatted("per = \"{}\"\n", per));
    }

    void leave_columns(const Strings& columns) {
        for (const std::string& column : columns) {
            if (!row_.at(column).empty()) leave(column, row_.at(column));
        }
    }

    void leave(std::string_view column, std::string_view value) {
        import_.note(formatted("{}: {} {}", label_, column, value));
    }

private:
    void add(std::string_view kind, const std::string& keys) {
        if (keys.empty()) return;
        ImportedRule rule = scope_;
        rule.name += formatted("-{}", kind);
        rule.keys = keys;
        import_.rules.push_back(std::move(rule));
    }

    const Row& row_;
    ImportedRule scope_;
    std::string label_;
    Import& import_;
};

// `total` is what the limits on all of the QOS's jobs together are counted by.
void add_qos_limits(const Row& row, ImportedRule scope, std::string_view total, Import& import) {
    Limits limits(row, std::move(scope), "QOS " + row.at("name"), import);
    limits.for_each_job();
    limits.for_running("maxjobspu", "maxtrespu", "user");
    limits.for_running("maxjobspa", "maxtrespa", "account");
    limits.for_running("grpjobs", "grptres", total);
    limits.leave_columns({"maxsubmitpu", "maxsubmitpa", "grpsubmit", "grptresmins", "grpwall",
                          "maxtrespernode", "mintres"});
}

// Slurm gives the highest priority the whole of the weight, and the others their share of it.
void scale_priorities(Import& import) {
    if (import.qos.empty()) return;
    const int highest = std::ranges::max(import.qos, {}, &Qos::priority).priority;
    if (highest == 0) return;
    if (import.qos_weight == 0) {
        import.left.emplace_back("that a QOS's priority has no weight: here it counts in full");
        return;
    }
    for (Qos& qos : import.qos)
        qos.priority = static_cast<int>(std::int64_t{qos.priority} * import.qos_weight / highest);
}

void add_member(std::optional<People>& members, const std::string& user) {
    if (!members) members.emplace();
    if (!is_among(user, *members)) members->push_back(user);
}

// A user's row shows the limits that it inherits from its account's.
bool has_own_limits(const Row& user, const Row& account) {
    return std::ranges::any_of(
        Strings{"maxwall", "maxtres", "maxjobs"},
        [&](const std::string& column) { return user.at(column) != account.at(column); });
}

class AssociationReader {
public:
    AssociationReader(std::vector<Row> rows, Import& import)
        : rows_(std::move(rows)), import_(import) {}

    void read() {
        for (const Row& row : rows_) {
            if (row.at("user").empty() && row.at("account") != "root") add_account(row);
        }
        for (Qos& qos : import_.qos) restrict(qos);
    }

private:
    void add_account(const Row& row) {
        const std::string& name = row.at("account");
        // An account with no users of its own takes no jobs.
        Account account{.name = name,
                        .allow = People{},
                        .parent = row.at("parentname"),
                        .shares = std::max(count_in(row.at("share")), 1)};
        ImportedRule scope{.name = "account-" + name, .accounts = {name}};
        for (const Row& member : rows_) {
            const std::string& user = member.at("user");
            if (member.at("account") != name || user.empty()) continue;
            add_member(account.allow, user);
            if (has_own_limits(member, row)) scope.except.push_back(user);
            add_user_limits(member, row);
        }

        Limits inherited(row, scope, "account " + name, import_);
        inherited.for_each_job();
        inherited.for_running("maxjobs", nullptr, "user");
        inherited.leave_columns({"maxsubmit"});
        add_group_limits(row, account);
        import_.accounts.push_back(std::move(account));
    }

    void add_group_limits(const Row& row, Account& account) {
        Limits limits(row, {.name = "account-" + account.name, .accounts = {account.name}},
                      "account " + account.name, import_);
        limits.for_running("grpjobs", "grptres", "account");
        const auto is_child = [&](const Row& other) {
            return other.at("parentname") == account.name;
        };
        if (!(row.at("grpjobs") + row.at("grptres")).empty() &&
            std::ranges::any_of(rows_, is_child))
            import_.note(formatted("account {}: that its children's jobs count towards its limits",
                                   account.name));

        for (const std::string& item : items(row.at("grptresmins"))) {
            const auto [resource, minutes, has_amount] = cut(item, '=');
            if (resource == "billing") {
                account.budget = to_decimal(minutes).value_or(0) / 60;
                import_.note("what the accounts have spent of their budgets so far");
            } else {
                limits.leave("grptresmins", item);
            }
        }
    }

    void add_user_limits(const Row& member, const Row& account) {
        const std::string& user = member.at("user");
        const std::string& queue = member.at("partition");
        const std::string& name = account.at("account");
        Limits limits(
            member,
            {.name = formatted("{}-in-{}{}{}", user, name, queue.empty() ? "" : "-", queue),
             .queues = queue.empty() ? Strings{} : Strings{queue},
             .accounts = {name},
             .users = {user}},
            formatted("{} in account {}", user, name), import_);
        if (!queue.empty()) limits.leave("only in partition", queue);
        if (has_own_limits(member, account)) {
            limits.for_each_job();
            limits.for_running("maxjobs", nullptr, "user");
        }
        // A rule that counts each account's jobs, but is for one user, counts that user's.
        limits.for_running("grpjobs", "grptres", "account");
        limits.leave_columns({"grptresmins"});
    }

    // A QOS is for the users who have it in any of their accounts.
    void restrict(Qos& qos) const {
        std::optional<People> allowed = People{};
        bool is_for_everyone = true;
        for (const Row& row : rows_) {
            if (row.at("user").empty()) continue;
            if (is_among(qos.name, items(row.at("qos")))) {
                add_member(allowed, row.at("user"));
            } else {
                is_for_everyone = false;
            }
        }
        // A job that names no QOS gets the usual one.
        if (!is_for_everyone && qos.name != kUsualQos) qos.allow = std::move(allowed);
    }

    std::vector<Row> rows_;
    Import& import_;
};

}  // namespace

void add_qos(std::string_view listing, Import& import) {
    for (const Row& row : rows_in(listing, kQosColumns)) {
        const std::string& name = row.at("name");
        import.qos.push_back({.name = name,
                              .priority = count_in(row.at("priority")),
                              .preempts = items(row.at("preempt")),
                              .cost = to_decimal(row.at("usagefactor")).value_or(1)});
        add_qos_limits(row, {.name = "qos-" + name, .qos = {name}}, "qos", import);

        // A partition's QOS gives it those limits, and does not become its jobs' QOS.
        for (Queue& queue : import.queues) {
            if (queue.qos != name) continue;
            add_qos_limits(row, {.name = "queue-" + queue.name, .queues = {queue.name}}, "queue",
                           import);
            queue.qos.clear();
        }
    }
    scale_priorities(import);
    if (import.qos.size() == 1 && import.qos[0].name == kUsualQos) import.qos.clear();
}

void add_accounts(std::string_view listing, Import& import) {
    AssociationReader(rows_in(listing, kAssociationColumns), import).read();
    if (!import.accounts.empty())
        import.left.emplace_back(
            "each user's default account and QOS: a job has only those that it names");
}

}  // namespace berth::remote::slurm_text

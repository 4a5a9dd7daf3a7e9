// The site's accounts and their users, as sacctmgr and sshare list them.
#include <array>

#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/columns.h"

namespace berth::slurm {
namespace {

struct Association {
    std::string cluster;
    std::string account;
    std::string user;
    std::string qos = kUsualQos;
    int number = 0;  // a QOS's priority, or an account's shares
};

using A = Association;
// clang-format off
constexpr auto kAssociationColumns = std::to_array<RuledColumn<A>>({
    {{"Account", 10}, [](const A& a) { return a.account; }},
    {{"Cluster", 10}, [](const A& a) { return a.cluster; }},
    {{"User", 10}, [](const A& a) { return a.user; }},
    {{"Descr", 20}, [](const A& a) { return a.account; }},
    {{"Org", 20}, [](const A& a) { return a.account; }},
    {{"QOS", 20}, [](const A& a) { return a.qos; }},
    {{"Name", 10}, [](const A& a) { return a.qos; }},
    {{"Priority", 10}, [](const A& a) { return std::to_string(a.number); }},
    {{"Admin", 9}}, {{"Def Acct", 10}}, {{"Def QOS", 9}}, {{"Flags", 40}}, {{"GrpJobs", 7}},
    {{"GrpSubmit", 9}}, {{"GrpTRES", 13}}, {{"GrpTRESMins", 13}}, {{"GrpWall", 11}},
    {{"MaxJobs", 7}}, {{"MaxJobsPU", 9}}, {{"MaxNodes", 8}}, {{"MaxSubmit", 9}},
    {{"MaxSubmitPU", 11}}, {{"MaxTRES", 13}}, {{"MaxTRESPU", 13}}, {{"MaxWall", 11}},
    {{"Partition", 10}}, {{"Share", 9}, [](const A& a) { return std::to_string(a.number); }},
});

using S = ShareLine;
constexpr auto kShareColumns = std::to_array<RuledColumn<S>>({
    {{"Account", -20}, [](const S& s) { return std::string(static_cast<std::size_t>(s.depth), ' ') + s.account; }},
    {{"User", 10}, [](const S& s) { return s.user; }},
    {{"RawShares", 10}, [](const S& s) { return std::to_string(s.shares); }},
    {{"NormShares", 11}, [](const S& s) { return formatted("{:.6f}", s.share); }},
    {{"RawUsage", 11}, [](const S& s) { return formatted("{:.0f}", s.usage * 3600); }},
    {{"EffectvUsage", 13}, [](const S& s) { return formatted("{:.6f}", s.used_share); }},
    {{"FairShare", 10}, [](const S& s) { return s.user.empty() ? "" : formatted("{:.6f}", s.factor); }},
    {{"LevelFS", 10}, [](const S& s) { return s.used_share > 0 ? formatted("{:.6f}", s.share / s.used_share) : "inf"; }},
    {{"Cluster", 10}},
});
// clang-format on

struct Query {
    Strings users;
    Strings accounts;
    Strings clusters;
    bool with_account_lines = false;
    bool with_user_lines = true;
    std::string format;
};

std::string qos_open_to(const ClusterView& cluster, const People& identities) {
    Strings names;
    for (const Qos& qos : cluster.qos) {
        if (is_open_to(qos.allow, identities)) names.push_back(qos.name);
    }
    return cluster.qos.empty() ? kUsualQos : join(names, ",");
}

std::vector<Association> associations(const ClusterView& cluster, const Query& query,
                                      const IdentitiesOf& identities_of) {
    std::vector<Association> found;
    for (const Account& account : cluster.accounts) {
        if (!query.accounts.empty() && !is_among(account.name, query.accounts)) continue;
        if (query.with_account_lines)
            found.push_back({.cluster = cluster.name,
                             .account = account.name,
                             .qos = qos_open_to(cluster, {}),
                             .number = account.shares});
        for (const auto& user : query.with_user_lines ? query.users : Strings{}) {
            const People identities = identities_of(user);
            if (!identities.empty() && is_open_to(account.allow, identities))
                found.push_back({.cluster = cluster.name,
                                 .account = account.name,
                                 .user = user,
                                 .qos = qos_open_to(cluster, identities),
                                 .number = 1});
        }
    }
    return found;
}

// berth has no list of users, so this gives the caller and the users whom the accounts name.
Strings known_users(const ClusterView& cluster, const std::string& me) {
    Strings users{me};
    for (const Account& account : cluster.accounts) {
        for (const auto& name : account.allow.value_or(People{})) {
            if (!name.starts_with('@') && !is_among(name, users)) users.push_back(name);
        }
    }
    return users;
}

std::vector<Association> qos_rows(const ClusterView& cluster) {
    if (cluster.qos.empty()) return {{cluster.name}};
    std::vector<Association> rows;
    rows.reserve(cluster.qos.size());
    for (const Qos& qos : cluster.qos)
        rows.push_back({.cluster = cluster.name, .qos = qos.name, .number = qos.priority});
    return rows;
}

std::string entity_of(const Strings& words) {
    const std::string verb = words.empty() ? "" : lower(words[0]);
    if (verb != "show" && verb != "list") {
        fail(Code::unsupported, "sacctmgr can only show here",
             "accounts are in the site file; change it, and run: berth reload");
    }
    const std::string typed = words.size() < 2 ? "" : lower(words[1]);
    for (const std::string_view entity : {"users", "accounts", "associations", "qos", "clusters"}) {
        if (typed.size() > 1 && entity.starts_with(typed)) return std::string(entity);
    }
    fail(Code::usage, "there is no list of " + in_quotes(typed),
         "show user, account, association, qos or cluster");
}

// Returns whether associations were asked for.
bool read_conditions(const Strings& words, const std::string& entity, Query& query) {
    bool with_associations = false;
    for (const std::string& word : std::span(words).subspan(2)) {
        const auto [before, after, has_value] = cut(word, '=');
        std::string key = lower(before);
        if (!has_value && (key == "where" || key == "tree" || key.starts_with("with"))) {
            with_associations = with_associations || key.starts_with("withas");
            continue;
        }
        if (!has_value || key.starts_with("name")) key = entity;
        const Strings values = items(has_value ? after : before);
        if (key == "format") {
            query.format = replaced(replaced(replaced(lower(after), "defaultaccount", "defacct"),
                                             "defaultqos", "defqos"),
                                    "fairshare", "share");
        } else if (key.starts_with("user")) {
            query.users = values;
        } else if (key.starts_with("acc")) {
            query.accounts = values;
        } else if (key.starts_with("cluster")) {
            query.clusters = values;
        } else if (key != "qos") {
            fail(Code::usage, "there is no condition " + in_quotes(before),
                 "use user=, account=, cluster= or format=");
        }
    }
    return with_associations;
}

}  // namespace

std::string sacctmgr_listing(const ClusterView& cluster, const CommandLine& line,
                             const std::string& me, const IdentitiesOf& identities_of) {
    const std::string entity = entity_of(line.operands);
    Query query;
    const bool with_associations = read_conditions(line.operands, entity, query);
    const bool in_full =
        with_associations || line.settings.has("associations") || entity == "associations";
    query.with_account_lines = entity != "users" && query.users.empty();
    query.with_user_lines = in_full;
    if (query.users.empty()) query.users = known_users(cluster, me);

    std::vector<Association> rows = associations(cluster, query, identities_of);
    std::string_view usual = in_full ? "Cluster,Account,User,Partition,QOS" : "Account,Descr,Org";
    if (entity == "users" && !in_full) {
        usual = "User,DefAcct,Admin";
        for (const auto& user : query.users) {
            if (!identities_of(user).empty())
                rows.push_back({.cluster = cluster.name, .user = user});
        }
    } else if (entity == "qos" || entity == "clusters") {
        usual = entity == "qos" ? "Name,Priority,MaxWall" : "Cluster,QOS";
        rows = entity == "qos" ? qos_rows(cluster) : std::vector<A>{{cluster.name}};
    }
    if (!query.clusters.empty() && !is_among(cluster.name, query.clusters)) rows.clear();
    return ruled_listing<A>(kAssociationColumns, query.format.empty() ? usual : query.format,
                            line.settings, rows);
}

std::string sshare_listing(const ClusterView& cluster, const UsageReport& usage_report,
                           const Settings& settings, const std::string& me,
                           const IdentitiesOf& identities_of) {
    const Query query{.users = settings.has("users") ? settings.list("users") : Strings{me},
                      .accounts = settings.list("accounts")};
    std::vector<ShareLine> lines = usage_report.shares;

    // Adds a line for each user who may use an account, and has not yet done so.
    for (const Association& one : associations(cluster, query, identities_of)) {
        const auto is_line_of = [&](const std::string& user) {
            return [&, user](const ShareLine& line) {
                return line.account == one.account && line.user == user;
            };
        };
        const auto parent = std::ranges::find_if(lines, is_line_of(""));
        if (parent != lines.end() && std::ranges::none_of(lines, is_line_of(one.user)))
            lines.insert(parent + 1, {.account = one.account,
                                      .user = one.user,
                                      .depth = parent->depth + 1,
                                      .factor = parent->factor});
    }

    std::erase_if(lines, [&](const ShareLine& line) {
        const bool is_shown = line.user.empty()
                                  ? !settings.has("Users")
                                  : settings.has("all") || is_among(line.user, query.users);
        // Tools take each of a user's lines for an account that they may name.
        const bool names_none =
            settings.has("Users") && !cluster.accounts.empty() && line.account.empty();
        return !is_shown || names_none ||
               (!query.accounts.empty() && !is_among(line.account, query.accounts));
    });
    for (ShareLine& line : lines) line.depth = settings.has("Users") ? 0 : line.depth;

    const std::string usual = "Account,User,RawShares,NormShares,RawUsage,EffectvUsage,FairShare";
    return ruled_listing<S>(
        kShareColumns,
        settings.text("format").value_or(usual + (settings.has("long") ? ",LevelFS" : "")),
        settings, lines);
}

}  // namespace berth::slurm

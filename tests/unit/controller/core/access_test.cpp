#include "controller/core/access.h"

#include <set>

#include "config/site/site_file.h"
#include "controller/core/controller.h"
#include "controller/core/host_access.h"
#include "controller/store/store.h"
#include "support.h"

namespace berth::controller {
namespace {

template <class Action>
bool is_refused(const Action& action) {
    try {
        action();
    } catch (const Failure&) {
        return true;
    }
    return false;
}

struct Access : testing::Test {
    Access() {
        enrol(state, "gpu1", Role::compute, "key of gpu1");
        enrol(state, "login1", Role::login, "key of login1");
    }

    Store store{":memory:"};
    State state{parse_site("operator_hosts = [\"admin\"]", "site", "head"), store, 0};
};

TEST_F(Access, GoesByEachRequestsTraits) {
    struct Row {
        Request request;
        bool is_for_users;
        bool is_for_tokens;
        bool is_for_submitting_tokens = is_for_tokens;
        bool is_for_operating_tokens = is_for_tokens;
    };
    using Action = TokenRequest::Action;
    const std::vector<Row> rows{
        {SubmitRequest{}, true, false, true},
        {PrepareRequest{}, true, false, true},
        {SubmitRequest{.trial = true}, true, false},
        {PreviewRequest{}, true, false},
        {ChangeRequest{}, true, false},
        {WatchRequest{}, true, false},
        {TicketRequest{}, true, false},
        {Delegated{}, true, false},
        {RerunRequest{}, true, true},
        {KeepSnapshotRequest{}, true, true},
        {ListRequest{}, true, true},
        {SubscribeRequest{}, true, true},
        {FinishedRequest{}, true, true},
        {TasksRequest{}, true, true},
        {LatestEventsRequest{}, true, true},
        {DescribeRequest{}, true, true},
        {SiteRequest{}, true, true},
        {ExplainRequest{}, true, true},
        {UsageRequest{}, true, true},
        {HistoryRequest{}, true, true},
        {EventsRequest{}, true, true},
        {StepsRequest{}, true, true},
        {PayloadRequest{}, true, false},
        {LogRequest{}, true, true},
        {CheckRequest{}, true, true},
        {TokenRequest{.action = Action::identify}, true, true},
        {TokenRequest{.action = Action::issue}, true, false},
        {TokenRequest{.action = Action::revoke}, true, false},
        {TokenRequest{.action = Action::sign_out}, true, true},
        {TokenRequest{.action = Action::issue, .may_operate = true}, false, false},
        {ActRequest{.verb = Verb::cancel}, true, true},
        {ActRequest{.verb = Verb::release}, true, true},
        {ActRequest{.verb = Verb::signal}, true, false},
        {ActRequest{.verb = Verb::requeue}, true, true},
        {ActRequest{.verb = Verb::cancel, .everyones = true}, false, true},
        {ActRequest{.verb = Verb::approve}, false, false, false, true},
        {ActRequest{.verb = Verb::exempt}, false, false},
        {AdminRequest{.operation = Operation::drain}, false, false, false, true},
        {AdminRequest{.operation = Operation::resume}, false, false, false, true},
        {AdminRequest{.operation = Operation::remove}, false, false},
        {AdminRequest{.operation = Operation::reload}, false, false},
        {AdminRequest{.operation = Operation::set_queue_state}, false, false},
    };

    std::set<std::size_t> kinds;
    for (const Row& row : rows) {
        SCOPED_TRACE(&row - rows.data());
        kinds.insert(row.request.index());
        const auto is_let_in = [&](uid_t user, const char* host) {
            return !is_refused(
                [&] { authorise(state, {.user = {.uid = user}, .host = host}, row.request); });
        };
        EXPECT_TRUE(is_let_in(0, ""));
        EXPECT_EQ(is_let_in(1001, ""), row.is_for_users);
        EXPECT_EQ(is_let_in(1001, "login1"), row.is_for_users);
        EXPECT_EQ(
            !is_refused([&] { require_token_may_send({.may_run_again = true}, row.request); }),
            row.is_for_tokens);
        EXPECT_EQ(!is_refused([&] {
            require_token_may_send({.may_submit = true, .may_run_again = true}, row.request);
        }),
                  row.is_for_submitting_tokens);
        EXPECT_EQ(!is_refused([&] {
            require_token_may_send({.may_operate = true, .may_run_again = true}, row.request);
        }),
                  row.is_for_operating_tokens);

        // A compute node speaks only for the users who have a job on it.
        const bool is_open = std::holds_alternative<DescribeRequest>(row.request) ||
                             std::holds_alternative<Delegated>(row.request);
        EXPECT_EQ(is_let_in(1001, "gpu1"), is_open);
    }
    EXPECT_EQ(kinds.size(), std::variant_size_v<Request>) << "a kind of request has no row here";
}

TEST_F(Access, HidesTheLogOfAnEarlierRunFromOtherUsers) {
    const berth::Run run{.logs = Logs{.output = {.path = "/home/ann/log"}}};
    std::vector<JobView> views{
        {.job = {.earlier_runs = {run}},
         .submission = std::make_shared<Submission>(Submission{.owner = {.uid = 1000}})}};
    hide_private_parts(state, {.user = {.uid = 1001}}, views);
    EXPECT_FALSE(views[0].job.earlier_runs.at(0).logs);
}

TEST_F(Access, BoundsATokenByTheLessTrustedOfItsTwoHosts) {
    const Caller owner{.user = {.name = "ann"}};
    const auto host_for = [&](const char* issued_on, const char* used_on) {
        return caller_for_token(state, {.owner = owner.user, .host = issued_on}, owner,
                                {.host = used_on})
            .host;
    };
    EXPECT_EQ(host_for("", ""), "");
    EXPECT_EQ(host_for("login1", ""), "login1");
    EXPECT_EQ(host_for("", "login1"), "login1");
    EXPECT_EQ(
        refusal_of([&] { caller_for_token(state, {.owner = {.name = "gone"}}, owner, {}); }).code,
        Code::bad_token);
}

TEST_F(Access, TrustsEveryControllersHostAlikeAndOnlyWhileItIsOne) {
    const ControllerInfo leader{.name = "head1", .state = ControllerState::leading};
    enrol_controller(state, "head1", "key of head1");
    enrol_controller(state, "head2", "key of head2");
    note_controllers(state, {leader, {.name = "head2"}});
    const auto root_on = [](const char* host) { return Caller{.user = {.uid = 0}, .host = host}; };
    EXPECT_TRUE(is_operator(state, root_on("head1")));
    EXPECT_TRUE(is_operator(state, root_on("head2")));
    EXPECT_FALSE(is_operator(state, root_on("login1")));

    Resources resources;
    keep_off_trusted_hosts(state, root_on("login1"), resources);
    EXPECT_TRUE(is_among("head1", resources.excluded_hosts));
    EXPECT_TRUE(is_among("head2", resources.excluded_hosts));

    note_controllers(state, {leader});
    EXPECT_FALSE(is_operator(state, root_on("head2")));
}

TEST_F(Access, GivesNoOtherHostAControllersName) {
    enrol_controller(state, "head2", "key of head2");
    note_controllers(state, {{.name = "head2"}});
    EXPECT_TRUE(is_refused([&] { authorise_joining(state, "head2", Role::login, "head1"); }));
    EXPECT_TRUE(is_refused([&] { require_replaceable(state, "head2"); }));
    EXPECT_TRUE(is_refused([&] { rename_node(state, "head2", "spare", "root"); }));
    EXPECT_TRUE(is_refused([&] { rename_node(state, "gpu1", "head2", "root"); }));
}

TEST_F(Access, LetsInAControllersHostWhoseCertificateHasExpired) {
    enrol_controller(state, "head2", "key of head2");
    note_controllers(state, {{.name = "head2"}});
    const auto is_let_in = [&](const char* key) {
        const HostCertificate expired{"head2", key, kNoon - Seconds{1}};
        return !is_refused([&] { authorise_remote_host(state, "10.0.0.1", expired, kNoon); });
    };
    EXPECT_TRUE(is_let_in("key of head2"));
    EXPECT_FALSE(is_let_in("key of gpu1"));
}

TEST_F(Access, TakesACertificateOnlyWhileItsKeyIsListedAndItHasNotExpired) {
    const auto is_let_in = [&](const std::optional<HostCertificate>& certificate) {
        return !is_refused([&] { authorise_remote_host(state, "10.0.0.1", certificate, kNoon); });
    };
    const Instant later = kNoon + Seconds{1};
    EXPECT_TRUE(is_let_in({{"gpu1", "key of gpu1", later}}));
    EXPECT_FALSE(is_let_in(std::nullopt));
    EXPECT_FALSE(is_let_in({{"gpu1", "key of login1", later}}));
    EXPECT_FALSE(is_let_in({{"gpu1", "key of gpu1", kNoon - Seconds{1}}}));

    operate_on_nodes(state, {.operation = Operation::remove, .nodes = {"gpu1"}}, "root", kNoon);
    state.check_invariants();
    EXPECT_FALSE(is_let_in({{"gpu1", "key of gpu1", later}}));
}

TEST_F(Access, KeepsTheNamesOfTrustedHostsFromComputeNodes) {
    EXPECT_TRUE(is_refused([&] { authorise_joining(state, "admin", Role::compute, "head"); }));
    EXPECT_FALSE(is_refused([&] { authorise_joining(state, "admin", Role::login, "head"); }));
    EXPECT_TRUE(is_refused([&] { authorise_joining(state, "head", Role::login, "head"); }));
    EXPECT_TRUE(is_refused([&] { authorise_local_agent(state, "gpu1"); }));
}

}  // namespace
}  // namespace berth::controller

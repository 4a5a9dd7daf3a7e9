#include "controller/core/publisher.h"

#include "client/connection/subscription.h"
#include "client/views/wording.h"
#include "controller/core/finished_search.h"
#include "controller/core/pretend_cluster.h"
#include "os/fd.h"

namespace berth::controller {
namespace {

// A subscriber's two ends, joined by a socket.
class Viewer {
public:
    Viewer(PretendCluster& cluster, Publisher& publisher, const SubscribeRequest& request,
           const Caller& caller = PretendCluster::user())
        : cluster_(cluster), publisher_(publisher) {
        publisher.catch_up(cluster.state(), cluster.now());
        subscriber_ = publisher.subscribe(cluster.state(), caller, request);
        auto [ours, theirs] = make_socket_pair();
        channel_ = Channel(std::move(ours));
        subscription_ =
            std::make_unique<Subscription>(Channel(std::move(theirs)), request, Update{});
        update();
    }

    // Returns how many jobs had to be sent.
    std::size_t update() {
        publisher_.catch_up(cluster_.state(), cluster_.now());
        std::size_t jobs = 0;
        while (auto update =
                   publisher_.next_update(cluster_.state(), subscriber_, cluster_.now())) {
            for (const PageUpdate& page : update->pages) jobs += page.jobs.size();
            channel_.send(encode(Reply(std::move(*update))));
            subscription_->receive(Millis{0});
        }
        return jobs;
    }

    const Subscription* operator->() const { return subscription_.get(); }

private:
    PretendCluster& cluster_;
    Publisher& publisher_;
    Subscriber subscriber_;
    Channel channel_;
    std::unique_ptr<Subscription> subscription_;
};

void forecast(PretendCluster& cluster, Publisher& publisher) {
    publisher.catch_up(cluster.state(), cluster.now());
    while (publisher.go_on_with_forecast(cluster.state(), cluster.now())) {
    }
}

JobSpec named(std::string name, JobSpec spec) {
    spec.name = std::move(name);
    return spec;
}

Strings summaries(const std::vector<JobView>& views, bool with_places) {
    Strings lines;
    for (const JobView& view : views) {
        lines.push_back(
            formatted("{} {} {}", view.job.ref().text(), view.spec().name, state_word(view.job)));
        if (with_places) lines.back() += formatted(" {} {}", name_of(view.wait), view.place);
    }
    return lines;
}

// What a command that lists the whole queue would show.
std::vector<JobView> listed(PretendCluster& cluster, const JobQuery& query) {
    std::vector<JobView> views = list_jobs(cluster.state(), {});
    Forecaster({.forecast = true}).add(cluster.state(), views, cluster.now());
    std::erase_if(views, [&](const JobView& view) { return !QueryMatcher(query).matches(view); });
    std::ranges::sort(views, {}, [](const JobView& view) { return view.job.id; });
    views::sort_for_watching(views);
    return views;
}

void do_anything(PretendCluster& cluster) {
    const State& state = cluster.state();
    const Caller owner = PretendCluster::user(any(0, 1) == 0 ? "ann" : "bob");
    const int choice = any(0, 7);
    if (choice <= 1 || state.jobs().empty()) {
        JobSpec spec = named(any(0, 1) == 0 ? "train" : "eval", asking(any(0, 4), any(1, 90)));
        if (choice == 0) spec.array = IndexSet::parse("1-5");
        cluster.add(spec, owner);
        return;
    }

    const Job job = state.job(*rc::gen::elementOf(state.jobs().ids()));
    const Caller its_owner = PretendCluster::user(state.owner_of(job).name);
    if (choice == 2 && job.on_node()) {
        cluster.end(job.ref(), any(0, 1));
    } else if (choice == 3) {
        cluster.change({job.submission}, {.name = "renamed"}, its_owner);
    } else {
        const JobRef first =
            job.tasks.empty() ? job.ref() : task(job.submission, job.tasks.first());
        constexpr std::array kVerbs{Verb::cancel, Verb::hold, Verb::release, Verb::requeue};
        cluster.order(kVerbs.at(static_cast<std::size_t>(choice % 4)), {first}, its_owner);
    }
}

void compare_with_listings_after_random_events() {
    PretendCluster cluster(2);
    cluster.skip_invariants();
    Publisher publisher;
    const std::vector<PageRequest> pages{
        {.limit = 100},
        {.query = {.users = {"bob"}, .words = {"TRAIN"}}, .limit = 100},
        {.query = {.words = {"held"}}, .limit = 100},
        {.query = {.node = "n2"}, .limit = 100},
        {.query = {.job = JobRef{1}}, .limit = 100},
        {.query = {.states = {JobState::pending}}, .offset = 1, .limit = 2}};
    Viewer viewer(cluster, publisher, {.nodes = true, .pages = pages});

    for (int events = any(1, 12); events > 0; --events) {
        do_anything(cluster);
        const bool has_forecast = any(0, 1) == 0;
        if (has_forecast) forecast(cluster, publisher);
        viewer.update();
        // This one's selections are filled in one go, where the other's have followed each change.
        Publisher late_publisher;
        const Viewer late(cluster, late_publisher, {.pages = pages});

        for (std::size_t i = 0; i < pages.size(); ++i) {
            const std::vector<JobView> all = listed(cluster, pages[i].query);
            RC_ASSERT(viewer->page(i).total == std::ssize(all));
            RC_ASSERT(late->page(i).total == std::ssize(all));
            Strings expected = summaries(all, has_forecast);
            Strings shown = summaries(viewer->page(i).jobs, has_forecast);
            if (has_forecast) {
                expected.erase(expected.begin(),
                               expected.begin() +
                                   std::min<std::ptrdiff_t>(pages[i].offset, std::ssize(expected)));
                expected.resize(
                    std::min(expected.size(), static_cast<std::size_t>(pages[i].limit)));
            } else {
                // Until the next forecast, only the order may be out of date.
                if (pages[i].offset > 0) continue;
                std::ranges::sort(expected);
                std::ranges::sort(shown);
            }
            RC_ASSERT(shown == expected);
        }

        ClusterView described = describe_cluster(cluster.state(), cluster.now());
        for (std::size_t i = 0; i < described.nodes.size(); ++i)
            RC_ASSERT(encode(viewer->cluster().nodes.at(i)) == encode(described.nodes[i]));
    }
}

TEST(Publisher, SubscribersSeeWhatAListingWouldShow) {
    EXPECT_TRUE(rc::check(compare_with_listings_after_random_events));
}

TEST(Publisher, SendsOnlyTheJobsOfThePageThatHaveChanged) {
    PretendCluster cluster;
    cluster.skip_invariants();
    Publisher publisher;
    for (int i = 0; i < 300; ++i) cluster.add(asking(4, 60));
    forecast(cluster, publisher);
    Viewer viewer(cluster, publisher, {.pages = {{.limit = 200}}});
    EXPECT_EQ(viewer->page(0).jobs.size(), 200U);

    cluster.add(asking(4, 60));
    EXPECT_EQ(viewer.update(), 0U);
    EXPECT_EQ(viewer->page(0).total, 301);

    // One job starts, and one comes onto the page. The others only move up.
    cluster.end({1});
    forecast(cluster, publisher);
    EXPECT_EQ(viewer.update(), 2U);
    EXPECT_EQ(viewer->page(0).jobs.at(1).place, 1);
}

Strings bookings_on(const GpuTimeline& gpu) {
    Strings jobs;
    for (const GpuBooking& booking : gpu.bookings) jobs.push_back(booking.job.text());
    return jobs;
}

TEST(Publisher, PlansEveryTaskOfAnArrayAndDropsThoseThatAreCancelled) {
    PretendCluster cluster;
    Publisher publisher;
    cluster.add(asking(4, 60));
    JobSpec sweep = asking(1, 30);
    sweep.array = IndexSet::parse("10-20:2");
    const JobId array = cluster.add(sweep);
    forecast(cluster, publisher);
    Viewer viewer(cluster, publisher, {.timeline = true});

    const auto bookings = [&](std::size_t gpu) {
        return bookings_on(viewer->timeline().at(0).gpus.at(gpu));
    };
    EXPECT_EQ(bookings(0), (Strings{"1", "2_10", "2_18"}));
    EXPECT_EQ(bookings(1), (Strings{"1", "2_12", "2_20"}));
    EXPECT_EQ(bookings(3), (Strings{"1", "2_16"}));
    EXPECT_EQ(viewer->unplanned(), 0);

    cluster.order(Verb::cancel, {task(array, 20)});
    viewer.update();
    EXPECT_EQ(bookings(1), (Strings{"1", "2_12"}));
    EXPECT_EQ(viewer->unplanned(), 0);
}

FinishedPage search(PretendCluster& cluster, const FinishedRequest& request,
                    const Caller& caller = PretendCluster::user()) {
    FinishedSearch search(cluster.state(), caller, request);
    std::vector<JobView> jobs;
    FinishedPage page{.more = true};
    while (page.more) {
        page = search.go_on(cluster.state());
        std::ranges::move(page.jobs, std::back_inserter(jobs));
    }
    page.jobs = std::move(jobs);
    return page;
}

TEST(Publisher, APrivateNameIsNeitherShownToOthersNorFoundByThem) {
    PretendCluster cluster;
    Publisher publisher;
    JobSpec spec = named("train --key=secret", asking(1, 60));
    spec.dialect = Dialect::lsf;
    spec.program.command = spec.name;
    const JobId job = cluster.add(spec);

    const PageRequest guess{.query = {.words = {"secret"}}, .limit = 5};
    const SubscribeRequest request{.timeline = true, .pages = {guess, {.limit = 5}}};
    const Viewer owner(cluster, publisher, request);
    const Viewer other(cluster, publisher, request, PretendCluster::user("bob"));
    EXPECT_EQ(owner->page(0).total, 1);
    EXPECT_EQ(owner->timeline().at(0).gpus.at(0).bookings.at(0).name, spec.name);
    EXPECT_EQ(other->page(0).total, 0);
    EXPECT_EQ(other->page(1).jobs.at(0).spec().name, "train");
    EXPECT_EQ(other->timeline().at(0).gpus.at(0).bookings.at(0).name, "train");

    cluster.end({job});
    EXPECT_EQ(search(cluster, {.page = guess}).total, 1);
    EXPECT_EQ(search(cluster, {.page = guess}, PretendCluster::user("bob")).total, 0);
}

TEST(FinishedSearch, FindsAnOldJobBehindManyThatEndedTogether) {
    PretendCluster cluster;
    cluster.skip_invariants();
    const JobId old = cluster.add(named("Needle-2027", asking(1)));
    cluster.end({old}, 1);
    cluster.advance(std::chrono::days{8});
    const JobId array = cluster.add(array_spec("1-1200", true));
    for (int index = 1; index <= 1200; ++index)
        act(cluster.state(), PretendCluster::user(), {.filter = {.jobs = {task(array, index)}}},
            cluster.now());

    for (const char* word : {"needle", "2027", "fail", "n1"}) {
        const FinishedPage page =
            search(cluster, {.page = {.query = {.words = {word}}, .limit = 5}});
        EXPECT_EQ(summaries(page.jobs, false), Strings{"1 Needle-2027 failed"}) << word;
    }

    EXPECT_EQ(search(cluster, {.page = {.query = {.words = {"1199"}}}}).total, 1);

    const FinishedPage first = search(cluster, {.page = {.offset = 150, .limit = 100}});
    EXPECT_EQ(first.jobs.size(), 100U);
    EXPECT_LT(first.total, 1200);
    const Instant week_ago = cluster.now() - std::chrono::days{7};
    EXPECT_EQ(search(cluster, {.since = week_ago, .counts_all = true}).total, 1200);
    EXPECT_EQ(search(cluster, {.counts_all = true}).total, 1201);
}

}  // namespace
}  // namespace berth::controller

#include "client/operations/all_sites.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "client/connection/cluster.h"
#include "client/operations/lifecycle.h"
#include "client/operations/select_cluster.h"
#include "client/remote/cluster.h"
#include "client/views/job_table.h"
#include "config/site/catalogue.h"
#include "os/clock.h"
#include "os/process.h"
#include "protocol/codec/codec.h"

namespace berth::operations {
namespace {

// The sites that answer within this time are reported together.
constexpr Millis kTogether{1500};
constexpr Seconds kUsualTimeout{10};

struct Question {
    views::SiteJobs answer;
    pid_t child = 0;
    Fd pipe;  // closed once the site has answered
    std::string bytes;
    bool is_reported = false;
};

// With no name, berth's own cluster here.
JobPage jobs_of(const std::string& name, const Settings& settings, JobFilter filter) {
    std::unique_ptr<Cluster> cluster = local_cluster(Home::from_environment(), Millis{0});
    if (!name.empty()) {
        SiteView site = site_called(name);
        if (!site.site.engine.is_foreign()) return {};
        cluster = std::make_unique<remote::ForeignCluster>(std::move(site), false);
    }
    filter.users = listed_users(settings, *cluster);
    return cluster->list(filter);
}

Question inquire(const std::string& name, std::string shown, const Settings& settings,
                 const JobFilter& filter) {
    Pipe pipe = make_pipe();
    const pid_t child = fork_to_run("berth", {pipe.write.get()}, [&] {
        setpgid(0, 0);
        Reply reply;
        try {
            reply = jobs_of(name, settings, filter);
        } catch (const std::exception& problem) {
            reply = error_of(problem);
        }
        return write_all(pipe.write.get(), encode(reply)) ? 0 : 1;
    });
    return {.answer = {.site = std::move(shown)}, .child = child, .pipe = std::move(pipe.read)};
}

void conclude(Question& question, Reply reply) {
    question.pipe = {};
    wait_for(question.child);
    if (auto* page = std::get_if<JobPage>(&reply)) question.answer.jobs = std::move(page->jobs);
    if (auto* error = std::get_if<Error>(&reply))
        question.answer.problem = std::move(error->message);
}

// Returns true when one more site has answered. Returns false if none is left, or the time is up.
bool await_one(std::vector<Question>& questions, const Deadline& deadline) {
    while (!deadline.passed() && std::ranges::any_of(questions, [](const Question& one) {
        return static_cast<bool>(one.pipe);
    })) {
        std::vector<pollfd> watched;
        watched.reserve(questions.size());
        for (const Question& one : questions) watched.push_back({one.pipe.get(), POLLIN});
        poll(watched.data(), watched.size(),
             static_cast<int>(std::min(deadline.remaining(), kTogether).count()));

        for (std::size_t i = 0; i < watched.size(); ++i) {
            if (watched[i].revents == 0) continue;
            const std::string more = read_some(watched[i].fd);
            questions[i].bytes += more;
            if (!more.empty()) continue;
            conclude(questions[i], questions[i].bytes.empty()
                                       ? Error{.message = "it gave no answer"}
                                       : decode<Reply>(questions[i].bytes));
            return true;
        }
    }
    return false;
}

// The answers that have come since the last call.
std::vector<views::SiteJobs> take_new_answers(std::vector<Question>& questions) {
    std::vector<views::SiteJobs> answers;
    for (Question& one : questions) {
        if (one.pipe || one.is_reported) continue;
        one.is_reported = true;
        answers.push_back(one.answer);
    }
    return answers;
}

}  // namespace

std::vector<views::SiteJobs> list_all_sites(const Settings& settings, const JobFilter& filter,
                                            const OnAnswers& on_answers) {
    const Home home = Home::from_environment();
    const Seconds timeout = settings.read("wait", parse_duration).value_or(kUsualTimeout);
    const Deadline together(std::min<Millis>(kTogether, timeout));
    const Deadline give_up(timeout);

    std::vector<Question> questions;
    for (const auto& name : own_site_names())
        questions.push_back(inquire(name, name, settings, filter));
    if (const auto here = running_cluster(home))
        questions.push_back(inquire({}, here->name, settings, filter));
    if (questions.empty())
        fail(Code::bad_site, "you have no sites, and no cluster is running here",
             "see 'berth site --help' for how to add one");

    while (await_one(questions, together)) {
    }
    on_answers(take_new_answers(questions), true);
    while (await_one(questions, give_up)) on_answers(take_new_answers(questions), false);

    std::vector<views::SiteJobs> answers;
    for (Question& one : questions) {
        if (one.pipe) {
            kill(-one.child, SIGKILL);
            kill(one.child, SIGKILL);
            conclude(one, Error{.message = "it has not answered in " + format_duration(timeout)});
        }
        answers.push_back(one.answer);
    }
    on_answers(take_new_answers(questions), false);
    return answers;
}

}  // namespace berth::operations

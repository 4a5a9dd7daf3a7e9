#include "dialects/translate/translate.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>

#include "base/format.h"
#include "dialects/dispatch/dispatch.h"

namespace berth {
namespace {

const Origin kTranslator{.folder = "/work", .home = "/home/u"};

Draft read_as(Dialect dialect, const std::string& text) {
    return draft_job(dialect, {.path = "job", .text = text}, kTranslator);
}

TranslatedScript rewritten(Dialect from, Dialect to, const std::string& text) {
    return translate({.path = "job", .text = text}, kTranslator, read_as(from, text), {to});
}

int between(int least, int most) {
    return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}
std::string perhaps(const std::string& text) { return between(0, 1) == 0 ? "" : text; }

// One line for each option, with a comment above it.
Strings random_options(Dialect dialect) {
    const int nodes = between(1, 4);
    const int tasks = between(1, 4);
    const int cpus = between(1, 8);
    const int gpus = between(1, 2);
    const int gigabytes = between(1, 64);
    const int hours = between(1, 99);
    const std::string range = formatted("{}-{}:{}", between(1, 3), between(7, 30), between(1, 3));
    const std::string limit = perhaps("%2");
    if (dialect == Dialect::slurm) {
        return {perhaps(formatted("-N {}", nodes)),
                formatted("-n {}", nodes * tasks),
                perhaps(formatted("-c {}", cpus)),
                perhaps(formatted("{}{}",
                                  between(0, 1) == 0 ? "--gres=gpu:" : "--gpus-per-task=", gpus)),
                perhaps(formatted("--mem{}={}G", perhaps("-per-cpu"), gigabytes)),
                formatted("-t {}:30:00", hours),
                "-J fit",
                perhaps("-p gpu"),
                perhaps("-A lab"),
                perhaps("-H"),
                perhaps("--exclusive"),
                perhaps("-a " + range + limit),
                perhaps("-d afterok:7,afterany:8"),
                perhaps("--no-requeue"),
                perhaps("--mail-type=END --mail-user=u@example.org")};
    }
    if (dialect == Dialect::pbs) {
        return {formatted("-l select={}:ncpus={}{}{}{}", nodes, tasks * cpus,
                          perhaps(formatted(":mpiprocs={}", tasks)),
                          perhaps(formatted(":ngpus={}", gpus)),
                          perhaps(formatted(":mem={}gb", gigabytes * cpus * tasks))),
                perhaps("-l place=scatter" + perhaps(":excl")),
                formatted("-l walltime={}:30:00", hours),
                "-N fit",
                perhaps("-q gpu"),
                perhaps("-P lab"),
                perhaps("-h"),
                perhaps("-J " + range + limit),
                perhaps("-W depend=afterok:7,afterany:8"),
                perhaps("-r n"),
                perhaps("-m e -M u@example.org")};
    }
    return {formatted("-n {}", nodes * cpus),
            perhaps(between(0, 1) == 0 ? "-R span[hosts=1]" : formatted("-R span[ptile={}]", cpus)),
            perhaps(formatted("-gpu num={}{}", gpus, perhaps("/task"))),
            perhaps(formatted("-R rusage[mem={}GB{}]", gigabytes, perhaps("/host"))),
            formatted("-W {}:30", hours),
            "-J fit" + perhaps("[" + range + "]" + limit),
            perhaps("-q gpu"),
            perhaps("-P lab"),
            perhaps("-H"),
            perhaps("-x"),
            perhaps("-w 'done(7) && ended(8)'"),
            perhaps("-rn"),
            perhaps("-N -u u@example.org")};
}

// Written apart from the translator's own comparison, so as to check that too.
std::string gist(const JobSpec& spec) {
    const Resources& resources = spec.resources;
    std::string waits;
    each_leaf(spec.dependency, [&](const Condition& one) {
        waits += formatted("{}:{} ", static_cast<int>(one.milestone), one.job.id);
    });
    return formatted("{} {} {} {} CPUs {} GPUs {} MiB {} s [{}]%{} {} {} {} {} {} {}", spec.name,
                     spec.queue, spec.account, resources.cpus(), resources.gpus(),
                     resources.memory(), spec.time_limit.value_or(Seconds{0}).count(),
                     spec.array.text(), spec.array_limit, waits, spec.hold, resources.exclusive,
                     !spec.array.empty() || spec.requeue.value_or(true), spec.mail.on_end,
                     join(spec.mail.addresses, ","));
}

class RoundTrip : public testing::TestWithParam<std::tuple<Dialect, Dialect>> {};

TEST_P(RoundTrip, KeepsTheRequestTheCommentsAndTheBody) {
    const Dialect from = std::get<0>(GetParam());
    const Dialect to = std::get<1>(GetParam());
    EXPECT_TRUE(rc::check([&] {
        const std::string prefix =
            std::array{"", "#SBATCH", "#PBS", "#BSUB"}.at(static_cast<std::size_t>(from));
        const std::string body = "cd run\npython train.py --note '#x' \"$@\"\n";
        std::string text = "#!/bin/bash\n";
        Strings comments;
        for (const auto& option : random_options(from)) {
            if (!option.empty())
                text += formatted(
                    "{}{} {}\n", comments.emplace_back(formatted("# remark {}\n", comments.size())),
                    prefix, option);
        }
        text += body;
        const JobSpec asked = read_as(from, text).spec;
        const TranslatedScript there = rewritten(from, to, text);
        const TranslatedScript back = rewritten(to, from, there.text);
        RC_LOG() << text << there.text << back.text;
        for (const auto& [dialect, result] : {std::pair(to, &there), {from, &back}}) {
            const JobSpec got = read_as(dialect, result->text).spec;
            RC_ASSERT(detect_dialect({.text = result->text}) == dialect);
            RC_ASSERT(gist(got) == gist(asked));
            RC_ASSERT(!asked.resources.hosts() || got.resources.hosts() == asked.resources.hosts());
            RC_ASSERT(to == Dialect::lsf || got.resources.tasks() == asked.resources.tasks());
            RC_ASSERT(result->text.ends_with(body));
            for (const auto& comment : comments) RC_ASSERT(contains(result->text, comment));
        }
        RC_ASSERT(from != to || there.text == text);
    }));
}

const auto kSchedulers = testing::Values(Dialect::slurm, Dialect::pbs, Dialect::lsf);
INSTANTIATE_TEST_SUITE_P(Translation, RoundTrip, testing::Combine(kSchedulers, kSchedulers));

TEST(Translation, NoOptionThatBerthIgnoresIsDroppedInSilence) {
    for (const Dialect from : {Dialect::slurm, Dialect::pbs, Dialect::lsf}) {
        const Grammar& grammar = conventions_of(from).grammar;
        grammar.each_option([&](const Option& option) {
            if (option.support != Support::no_effect) return;
            const std::string text = formatted(
                "#!/bin/sh\n{} {}{}\ntrue\n",
                std::array{"", "#SBATCH", "#PBS", "#BSUB"}.at(static_cast<std::size_t>(from)),
                grammar.spelling(option), option.needs_value() ? " 1" : "");
            const Findings findings =
                rewritten(from, from == Dialect::pbs ? Dialect::lsf : Dialect::pbs, text).findings;
            EXPECT_THAT(findings, testing::Contains(testing::AllOf(
                                      testing::Field(&Finding::line, 2),
                                      testing::Field(&Finding::rule, "not-carried"))))
                << text;
        });
    }
}

}  // namespace
}  // namespace berth

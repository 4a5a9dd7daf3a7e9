#include "controller/admission/admission.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/format.h"
#include "controller/admission/countable.h"
#include "controller/admission/defaults.h"
#include "controller/admission/entitlement.h"
#include "controller/admission/gpu_shares.h"
#include "controller/admission/names.h"
#include "controller/admission/site_rules.h"
#include "controller/admission/targets.h"
#include "controller/scheduler/placement.h"
#include "controller/scheduler/suitability.h"
#include "model/rule_id.h"
#include "model/site_resources.h"

namespace berth::admission {
namespace {

constexpr std::size_t kLongestLabel = 1024;
constexpr std::size_t kLongestPath = 4000;

void check_lengths(const JobSpec& spec) {
    const auto check = [](std::string_view what, const std::string& text, std::size_t limit) {
        if (text.size() <= limit) return;
        fail(Code::too_large, formatted("the job's {} is {} bytes long", what, text.size()),
             formatted("shorten it to {} or fewer", limit));
    };
    check("name", spec.name, kLongestLabel);
    check("account", spec.account, kLongestLabel);
    check("QOS", spec.qos, kLongestLabel);
    check("reservation", spec.reservation, kLongestLabel);
    check("queue to be a guest of", spec.guest_in, kLongestLabel);
    check("comment", spec.comment, kLongestLabel);
    check("folder", spec.program.folder, kLongestPath);
    check("output file's name", spec.streams.output, kLongestPath);
    check("error file's name", spec.streams.error, kLongestPath);
    check("container image", spec.program.container, kLongestPath);
    if (spec.health_check) check("health check", spec.health_check->command, kLongestPath);
    if (const auto& snapshot = spec.snapshot)
        check("snapshot's path", snapshot->store + snapshot->project + snapshot->commit,
              kLongestPath);
    check("list of rules to ignore", join(spec.silenced, ","), kLongestPath);

    // Each running task has a copy of the staging and the labels, so their sum is bounded.
    constexpr std::size_t kLongestExtras = std::size_t{64} << 10U;
    std::string extras = spec.submit_line + spec.staging.pre_command + spec.staging.post_command;
    for (const auto& [key, text] : spec.labels) extras += key + text;
    for (const FileTransfer& transfer : spec.staging.transfers)
        extras += transfer.job_path + " " + transfer.storage_host + ":" + transfer.storage_path;
    extras.append(spec.requeue_codes.size() + spec.repeats.retry_codes.size(), ' ');
    check("staging, commands and PBS or LSF attributes together", extras, kLongestExtras);

    const Phrasing& phrasing = spec.resources.phrasing;
    check("GPU model", phrasing.slice + phrasing.share.value_or(PhrasedShare{}).model,
          kLongestExtras);
    check("list of licences and other resources", named_text(all_named(spec.resources)),
          kLongestExtras);

    // Or a message that holds the job could not be read back.
    if (std::max(depth_of(spec.dependency), depth_of(spec.resources.features)) > kDeepestExpression)
        fail(Code::too_large, "the job's dependency or features nest too deeply",
             "use fewer brackets");
}

// Nothing that a mailer could take for an option, a file, a program or a route.
bool is_plain_address(const std::string& address) {
    constexpr std::size_t kLongestAddress = 254;
    const auto is_plain = [](char c) {
        return is_letter(c) || is_digit(c) || contains("._+-='@", {&c, 1});
    };
    return !address.empty() && address.size() <= kLongestAddress && !address.starts_with('-') &&
           !address.starts_with('@') && !address.ends_with('@') &&
           std::ranges::count(address, '@') <= 1 && std::ranges::all_of(address, is_plain);
}

// Scripts are passed around with a placeholder for the address, so a bad one stops no job.
void settle_mail(MailSettings& mail, Findings& findings) {
    constexpr std::size_t kMostAddresses = 20;
    if (mail.addresses.size() > kMostAddresses) {
        fail(Code::too_large, formatted("the job has more than {} mail addresses", kMostAddresses),
             "use a mailing list");
    }
    const auto dropped = std::erase_if(mail.addresses, [&](const std::string& address) {
        if (is_plain_address(address)) return false;
        findings.push_back({.rule = rule_name(RuleId::no_mail),
                            .severity = Severity::warning,
                            .message = in_quotes(address) + " is not an address, and gets no mail",
                            .fix = "write it like name@example.org"});
        return true;
    });
    if (dropped > 0 && mail.addresses.empty()) mail = {};
}

void require_allowed(std::string_view kind, const std::string& name,
                     const std::optional<People>& allow, const People& identities) {
    if (is_open_to(allow, identities)) return;
    fail({.code = Code::denied,
          .message = formatted("the {} {} is only for: {}", kind, in_quotes(name),
                               join(allow.value_or(People{}), ", ")),
          .fix = formatted("use another {}, or ask an operator", kind),
          .subject = name});
}

void require_account_of(const Queue& queue, const std::string& account, const Site& site) {
    if (admits_account(queue, account, site)) return;
    fail({.code = Code::unknown_account,
          .message = formatted("the queue {} is only for the accounts: {}", in_quotes(queue.name),
                               join(queue.accounts, ", ")),
          .fix = "name one of them with --account, or use another queue",
          .subject = account});
}

// "<PROJECT_ID>", "[project]" or "your_account", as guides and templates have them.
bool is_placeholder(const std::string& name) {
    const std::string plain = lower(name);
    const bool is_bracketed = (plain.starts_with('[') && plain.ends_with(']')) ||
                              (plain.starts_with('{') && plain.ends_with('}'));
    return is_bracketed || plain.find_first_of("<>") != std::string::npos ||
           is_among(replaced(replaced(plain, "_", ""), "-", ""),
                    {"youraccount", "yourproject", "yourprojectid", "projectid"});
}

// A site that lists no accounts takes any name, so nothing else would catch this mistake. It stops
// the job only where every job must name an account.
void check_for_placeholder(Submission& submission, const Site& site) {
    const std::string& account = submission.spec.account;
    if (!site.accounts.empty() || !is_placeholder(account)) return;

    const std::string message =
        formatted("the account {} is a placeholder that was never filled in", in_quotes(account));
    const std::string fix = "put your own project's name there";
    const auto requires_account = [](const Rule& rule) {
        return rule.action == Rule::Action::refuse &&
               std::ranges::count(rule.limits, Fact::has_account, &Test::fact) > 0;
    };
    // A job that was queued before, and is only being changed, keeps its place.
    if (submission.id == 0 && std::ranges::any_of(site.policy, requires_account))
        fail({.code = Code::unknown_account, .message = message, .fix = fix, .subject = account});

    const std::string rule = rule_name(RuleId::placeholder);
    if (is_among(rule, submission.spec.silenced)) return;
    submission.findings.push_back({.rule = rule,
                                   .severity = Severity::warning,
                                   .message = message,
                                   .fix = fix,
                                   .cause = Code::unknown_account});
}

bool depends_on_qos(const Rule& rule) {
    bool tests_qos = false;
    each_leaf(rule.when, [&](const Test& test) { tests_qos |= test.fact == Fact::qos; });
    return tests_qos || !rule.qos.empty();
}

// A request may come from any program, and must not buy time past its limit by ending slowly.
void bound_stopping(const Site& site, Stopping& stopping) {
    constexpr std::size_t kMostSignals = 2;
    constexpr Seconds kLongestGrace{30};  // of any dialect
    stopping.grace =
        site.kill_grace.value_or(std::clamp(stopping.grace, Seconds{0}, kLongestGrace));
    for (auto* signals : {&stopping.on_cancel, &stopping.on_time_limit}) {
        signals->resize(std::min(signals->size(), kMostSignals));
    }
}

// A request for a total of GPUs, which names no tasks or nodes, takes the fewest nodes that can
// hold that total.
void spread_gpus(Resources& resources, const Queue& queue, const std::vector<Node>& nodes) {
    const Phrasing& asked = resources.phrasing;
    const Chunk whole = resources.chunks.front();
    if (!asked.gpus || asked.tasks || resources.spread != Spread::free || resources.pieces() != 1)
        return;

    std::int64_t most = 0;
    for (const Node& node : nodes) {
        const auto suits = [&](const Gpu& gpu) { return is_of_kind(gpu, whole.gpu_kind); };
        if (queue.has(node))
            most = std::max(most, std::ranges::count_if(node.hardware.gpus, suits));
    }
    if (most == 0 || whole.gpus <= most) return;
    const int count = divide_up(whole.gpus, static_cast<int>(most));
    if (count > std::ssize(nodes)) return;

    resources.chunks.clear();
    resources.spread = Spread::scatter;
    for (const int extra : {1, 0}) {
        Chunk chunk = whole;
        chunk.count = extra == 1 ? whole.gpus % count : count - (whole.gpus % count);
        chunk.gpus = (whole.gpus / count) + extra;
        if (asked.cpus_per_gpu) chunk.cpus = whole.cpus / whole.gpus * chunk.gpus;
        if (chunk.count > 0) resources.chunks.push_back(chunk);
    }
}

void obey_rules(Submission& submission, const Site& site, const Allocation& whole) {
    for (const Finding& finding : apply_rules(submission, site, whole)) {
        if (finding.severity != Severity::error) continue;
        fail({.code = Code::site_rule,
              .message = formatted("{} [{}]", finding.message, finding.rule),
              .fix = finding.fix,
              .subject = finding.rule,
              .cause = finding.cause});
    }
}

// A queue's own QOS applies to all its jobs, even those of users whom that QOS does not allow.
void settle_qos(const Queue& queue, Submission& submission, const Site& site,
                const People& identities) {
    std::string& name = submission.spec.qos;
    if (!queue.qos.empty()) {
        if (!name.empty() && name != queue.qos && name != kUsualQos)
            submission.findings.push_back(
                {.rule = rule_name(RuleId::no_effect),
                 .message =
                     formatted("every job in queue {} has the QOS {}", queue.name, queue.qos),
                 .cause = Code::bad_qos});
        name = queue.qos;
        return;
    }

    if (name.empty() && !site.qos.empty()) name = kUsualQos;
    const std::vector<Node> no_nodes;
    if (const Qos* qos = Names(site, no_nodes, submission.findings).qos(name))
        require_allowed("QOS", qos->name, qos->allow, identities);
}

// One GPU of each model that the job may get.
std::vector<Gpu> models_open_to(const JobSpec& spec, const Site& site,
                                const std::vector<Node>& nodes) {
    const Queue& queue = *site.find_queue(spec.queue);
    const std::vector<GpuKind> kinds = scheduler::gpu_kinds_of(spec.resources);
    std::vector<Gpu> models;
    for (const Node& node : nodes) {
        if (!scheduler::may_use(node, spec.resources, queue) || !has_gpus_for(node, spec.resources))
            continue;
        for (const Gpu& gpu : node.hardware.gpus) {
            const auto suits = [&](const GpuKind& kind) { return is_of_kind(gpu, kind); };
            if (std::ranges::count(models, gpu.model, &Gpu::model) == 0 &&
                std::ranges::any_of(kinds, suits))
                models.push_back(gpu);
        }
    }
    return models;
}

// Prices the job on the dearest GPUs that it may get, as the scheduler will before it starts the
// job.
void require_affordable(const JobSpec& spec, const Site& site, const std::vector<Node>& nodes,
                        Allocation whole) {
    const auto budgets = budgets_over(site, spec.account);
    if (budgets.empty()) return;
    for (const Gpu& other : models_open_to(spec, site, nodes)) {
        const auto is_cheaper = [&](const Gpu& gpu) {
            return gpu.slice.has_value() == other.slice.has_value() &&
                   site.billing.weight_of(gpu) < site.billing.weight_of(other);
        };
        for (NodeAllocation& node_allocation : whole)
            std::ranges::replace_if(node_allocation.gpus, is_cheaper, other);
    }

    for (const Account* account : budgets) {
        if (!spec.time_limit)
            fail(Code::over_time_limit,
                 formatted("the account {} has a budget, so the job needs a time limit",
                           in_quotes(account->name)),
                 "give one");
        const double cost = billing_rate(site, spec, whole) * in_hours(*spec.time_limit);
        if (cost * (1 - 1e-9) > account->budget)
            fail(Code::over_time_limit,
                 formatted("the job may cost {:.2f}, and the whole budget of {} is {:g}", cost,
                           in_quotes(account->name), account->budget.value_or(0)),
                 "ask for less, for less time, or for a cheaper model of GPU");
    }
}

// A foreign site's file need not list its nodes, and then the scheduler judges what fits.
bool is_described(const Site& site) { return site.engine.knows_nodes || !site.engine.is_foreign(); }

// Another scheduler gets its own words for shares and resources as they are, and judges them
// itself.
void refuse_what_only_berth_does(const JobSpec& spec) {
    if (asks_for_part_of_card(spec.resources)) {
        fail(Code::unsupported, "berth cannot divide a GPU on another scheduler's site",
             "leave out gpu-share, and ask in the script as that site does, such as with "
             "--gres=shard:1");
    }
    if (spec.if_hung == HangAction::restart)
        fail(Code::unsupported, "berth cannot restart a hung job on another scheduler's site",
             "leave out if-hung");
}

void admit_to(const Queue& queue, Submission& submission, const Site& site,
              const std::vector<Node>& nodes, const People& identities) {
    JobSpec& spec = submission.spec;
    spec.queue = queue.name;
    require_allowed("queue", queue.name, queue.allow, identities);
    if (submission.id == 0) require_open(queue);
    if (is_described(site)) {
        spread_gpus(spec.resources, queue, nodes);
        if (!site.engine.is_foreign()) fit_share_to(queue, spec.resources, nodes);
    }
    apply_defaults(spec, site, queue, nodes);
    if (const Account* account = Names(site, nodes, submission.findings).account(spec.account))
        require_allowed("account", account->name, account->allow, identities);
    check_for_placeholder(submission, site);
    require_account_of(queue, spec.account, site);
    settle_qos(queue, submission, site, identities);
    if (!is_described(site)) {
        obey_rules(submission, site, {});
        return;
    }

    fit_to_rules(submission, site);
    Allocation whole;
    try {
        whole = require_fit(spec.resources, queue, nodes, !spec.session, site.sized_counts);
    } catch (const Failure&) {
        // The site's own reason says more than a shortage does.
        obey_rules(submission, site, {});
        throw;
    }
    obey_rules(submission, site, whole);
    require_affordable(spec, site, nodes, whole);
}

// A queue in which a rule would hold the job is used only if there is no other.
void admit_to_any(const std::vector<const Queue*>& queues, Submission& submission, const Site& site,
                  const std::vector<Node>& nodes, const People& identities) {
    struct Admitted {
        Submission submission;
        std::size_t findings_before = 0;  // how many `submission` had when this copy was taken
    };
    std::vector<Admitted> admitted;
    for (const Queue* queue : queues) {
        Admitted tried{.submission = submission, .findings_before = submission.findings.size()};
        try {
            admit_to(*queue, tried.submission, site, nodes, identities);
            admitted.push_back(std::move(tried));
        } catch (const Failure& failure) {
            submission.findings.push_back({.rule = rule_name(RuleId::unused_queue),
                                           .message = formatted("the job will not use queue {}: {}",
                                                                queue->name, failure.what())});
            if (queue == queues.back() && admitted.empty()) throw;
        }
    }

    std::ranges::stable_partition(
        admitted, [](const Admitted& one) { return one.submission.awaited.empty(); });
    Admitted& chosen = admitted.front();
    // The chosen copy has yet to hear of the later queues that refused the job.
    std::ranges::copy(std::span(submission.findings).subspan(chosen.findings_before),
                      std::back_inserter(chosen.submission.findings));
    submission = std::move(chosen.submission);

    for (const Admitted& other : std::span(admitted).subspan(1)) {
        if (!other.submission.awaited.empty()) continue;
        const JobSpec& spec = other.submission.spec;
        submission.alternatives.push_back({.queue = spec.queue,
                                           .account = spec.account,
                                           .qos = spec.qos,
                                           .resources = spec.resources,
                                           .time_limit = spec.time_limit});
    }
}

}  // namespace

void require_open(const Queue& queue) {
    if (queue.takes_jobs()) return;
    fail({.code = Code::denied,
          .message = formatted("the queue {} takes no new jobs{}{}", in_quotes(queue.name),
                               queue.state_reason.empty() ? "" : ": ", queue.state_reason),
          .fix = "use another queue, or try again later",
          .subject = queue.name});
}

void open_to(const JobSpec& spec, Site& site) {
    if (!site.engine.is_foreign()) return;
    for (Queue& queue : site.queues) {
        queue.state = QueueState::up;
        queue.accounts.clear();
    }
    if (spec.qos.empty()) std::erase_if(site.policy, depends_on_qos);

    if (site.engine.knows_queues) return;
    site.default_queue = "default";
    site.queues = {{.name = site.default_queue, .has_every_node = true}};
    for (const auto& name : items(spec.queue))
        site.queues.push_back({.name = name, .has_every_node = true});
}

void admit_labels(JobSpec& spec, Findings& findings) {
    check_lengths(spec);
    settle_mail(spec.mail, findings);
    if (spec.session) spec.requeue = false;
    spec.nice = std::clamp(spec.nice, -kMaxCount, kMaxCount);
}

void admit(Submission& submission, const Site& site, const std::vector<Node>& nodes,
           const People& identities) {
    JobSpec& spec = submission.spec;
    Findings& findings = submission.findings;
    admit_labels(spec, findings);
    check_bounds(spec.resources);
    // The script runs on a CPU, whatever it asks for.
    spec.resources.chunks.front().cpus = std::max(spec.resources.chunks.front().cpus, 1);
    bound_stopping(site, spec.stopping);
    if (spec.session && !spec.array.empty())
        fail(Code::conflict, "an interactive job cannot be an array", "leave one of them out");

    if (spec.queue.empty()) {
        spec.defaulted.emplace_back(name_of(DefaultedField::queue));
        if (spec.purpose == Purpose::build) spec.queue = site.build.queue;
    }
    if (site.engine.is_foreign()) {
        refuse_what_only_berth_does(spec);
    } else {
        settle_gpu_words(spec, site, nodes, findings);
        settle_countable(spec, site, findings);
    }

    Names names(site, nodes, findings);
    const std::vector<const Queue*> queues = names.queues(spec.queue);
    if (is_described(site)) {
        names.settle_hosts(spec.resources);
        names.settle_features(spec.resources);
    }

    submission.alternatives.clear();
    if (queues.size() == 1) {
        admit_to(*queues[0], submission, site, nodes, identities);
    } else {
        admit_to_any(queues, submission, site, nodes, identities);
    }
}

}  // namespace berth::admission

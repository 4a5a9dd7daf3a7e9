// The cluster's state machine: each event is a function over the State. There is no clock,
// socket or file here. An event that is refused fails before it changes anything.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "controller/core/access.h"
#include "controller/core/explain_cursor.h"
#include "controller/core/state.h"
#include "protocol/messages/requests.h"

namespace berth::controller {

// submit.cpp
// A trial request queues nothing. Its receipt has no forecast yet, and `trial` is set to make one.
Receipt submit(State& state, const Caller& caller, const SubmitRequest& request, Instant now,
               std::optional<TrialForecast>* trial = nullptr);
Preview preview(const State& state, const Caller& caller, const JobSpec& spec);
// Bounds the memory that one user's jobs take. `submission` is new, or a change to an open entry.
void refuse_if_crowding(const State& state, const std::shared_ptr<const Submission>& submission);
void refuse_if_crowding(const State& state, const User& owner, std::size_t more_bytes);
// What the job asks for that the node's agent is too old to know, and would pass over in silence.
// Empty if there is nothing.
std::string_view beyond_agent(const Node& node, const JobSpec& spec);

// approval.cpp
ActReply approve(State& state, const Caller& caller, const ActRequest& request);

// act_cursor.cpp
ActReply act(State& state, const Caller& caller, const ActRequest& request, Instant now);
// Cancels an interactive job that has lost its client. Once the job has started, its step server
// does that instead.
void abandon_session(State& state, JobId id, Instant now);

// changes.cpp
Findings change_job(State& state, const Caller& caller, const ChangeRequest& request, Instant now);

// job_cursor.cpp
// In order of submission and task.
void each_job(State& state, const JobFilter& filter, const std::function<void(JobView)>& visit);
std::vector<JobView> list_jobs(State& state, const JobFilter& filter);
// Enough of the jobs that `ref` means to tell whether there are none, one or several.
std::vector<JobView> first_jobs(State& state, const JobRef& ref);
bool passes(const JobView& view, const JobFilter& filter);

// queries.cpp
bool is_unfinished(const State& state, const JobRef& ref);
ClusterView describe_cluster(const State& state, Instant now);
// Its two halves. With `only`, the other nodes are left out.
ClusterView describe_without_nodes(const State& state, Instant now);
std::vector<NodeView> describe_nodes(const State& state, const std::set<std::string>* only,
                                     Instant now);
// Adds each queue's counts.
void add_load(const State& state, ClusterView& cluster);
// The one job or task that is meant.
JobView one_job(State& state, const JobRef& ref);
// The script and the environment, for the job's owner and for root.
Payload payload_for(State& state, const Caller& caller, const JobRef& ref);
// The site, without what is only the administrators' business.
SiteView describe_site(const State& state);

// node_events.cpp
void node_joined(State& state, const Hello& hello, Instant now);
void node_changed(State& state, const std::string& node, const Hardware& hardware, Instant now);
void node_reported(State& state, const std::string& node, const Report& report, Instant now);
// `is_genuine` says whether the record is one that this cluster's controller made.
void node_found_record(State& state, const std::string& node, const RecordFound& answer,
                       bool is_genuine, Instant now);
void node_left(State& state, const std::string& node);
// Nothing has been heard from the node for this long, so leases may have run out.
void node_silent(State& state, const std::string& node, Millis silence, Instant now);

// membership.cpp
// Fails unless there is such a node.
const Node& require_node(const State& state, const std::string& name);
// Makes a host a node of the cluster. `key` is the fingerprint of its public key. A host that has
// joined under another name is renamed.
void enrol(State& state, const std::string& node, Role role, const std::string& key);
// Makes a controller's host a node with this key, if it is not one yet. The site file gives it its
// role; a host that is not in the file keeps the role that it had, or is a login node.
void enrol_controller(State& state, const std::string& node, const std::string& key);
// Makes these the cluster's controllers, and tells the agents if the addresses have changed.
void note_controllers(State& state, std::vector<ControllerInfo> controllers);
std::vector<Address> controller_addresses(const State& state);
// Fails unless the node is one that a freshly installed host could take the place of.
const Node& require_replaceable(const State& state, const std::string& node);
// Gives such a host the node's name, role and drain. The old key is good no longer.
void enrol_replacement(State& state, const std::string& node, const std::string& key);
// The node's agent learns its new name when it next connects.
Findings rename_node(State& state, const std::string& old_name, const std::string& name,
                     const std::string& by);
// The address that the node's agent has connected from.
void note_address(State& state, const std::string& node, const std::string& address);
// Drains, resumes or removes nodes, or declares them dead.
void operate_on_nodes(State& state, const AdminRequest& request, const std::string& by,
                      Instant now);
// Stops, drains or resumes queues.
void operate_on_queues(State& state, const AdminRequest& request);
// Refuses a site that lacks a node on which jobs are running.
void check_site_change(const State& state, const Site& site);
void change_site(State& state, Site site);
Configure configuration_for(const State& state, const std::string& node);

// reboots.cpp
void plan_reboots(State& state, const AdminRequest& request, const std::string& by, Instant now);
void cancel_reboots(State& state, const AdminRequest& request);
// Orders the nodes that have fallen idle to reboot, and gives up on those that have not obeyed. The
// schedule must have caught up.
void advance_reboots(State& state, Instant now);
std::optional<Instant> next_reboot_deadline(const State& state);
// Call it when the node's agent has connected.
void note_boot(State& state, const std::string& node, const std::string& boot_id);
void reboot_failed(State& state, const std::string& node, const std::string& problem);
// Whether the node is out of contact because it has been told to reboot, and is not yet overdue.
bool is_away_for_reboot(const State& state, const Node& node, Instant now);

// dispatch.cpp
// Starts what can start. Cheap if nothing has changed, so call it after any batch of events.
void dispatch(State& state, Instant now);
// dispatch() stops early when there is much to start, so that commands are answered meanwhile.
bool has_work(const State& state);
// When dispatch() has work again even if no event comes.
std::optional<Instant> next_wake(const State& state);

// accounting.cpp
// What the job's present run has held between the two times: one charge for each day and GPU model.
std::vector<Charge> charges_for(const State& state, const Job& job, Instant from, Instant until);

// usage_cursor.cpp
UsageReport report_usage(State& state, const UsageRequest& request, Instant now);

// reservations.cpp
// Replaces any reservation with the same name. A reservation that names no nodes gets them all.
Findings reserve_nodes(State& state, NodeReservation wanted, Instant now);
void unreserve_nodes(State& state, const std::string& name);
void expire_reservations(State& state, Instant now);
// Keeps a job that names a reservation to its nodes and its start.
void confine_to_reservation(const State& state, Submission& submission);

// history.cpp
// Adds a running job's latest samples, if a step has passed.
void note_moment(State& state, const Job& job, Instant now);
// Adds the last moment of a run whose parts have all ended, and stores its history.
void close_history(State& state, const Job& job, Instant ended);
History history_of(State& state, const JobRef& ref);

// step_records.cpp
// Stores the steps that the job's first node has reported.
void store_steps(State& state, JobId id, const Report& report, Instant now);
// Adds the job's steps to the view, unless they are too many for a listing.
void add_steps_if_few(State& state, JobView& view);
// Leaves out what only the job's owner and the operators may see.
void redact_steps(std::vector<StepRecord>& steps);
StepPage find_steps(State& state, const Caller& caller, const StepsRequest& request);

// deadlines.cpp
void refuse_if_too_late(const JobSpec& spec, Instant now);
// Cancels the waiting jobs that can no longer end by their deadlines.
void cancel_too_late(State& state, Instant now);
// Shortens the time limit of a job that is starting, if it would run past its deadline.
void fit_to_deadline(const State& state, Job& job, Instant now);

// tokens.cpp
// `fresh` has the id and the digest for a token that is to be issued.
TokenReply manage_tokens(State& state, const Caller& caller, const TokenRequest& request,
                         Token fresh, Instant now);
// Refuses a token that is unknown, revoked or expired. It is a look-up in memory.
Token find_token(State& state, std::string_view digest, Instant now);

// owners.cpp
// Holds the entry's pending jobs while their owner has no account, and releases them afterwards.
void note_owners_account(State& state, JobId submission, bool has_account);
// Adds the owner's groups that the site has come to name since the submission.
void add_owners_groups(State& state, JobId submission, const People& groups);

// restore.cpp
struct RestoreFacts {
    JobId highest_known_id = 0;  // from any state or mark that has survived
    Instant backed_up;
    Instant now;
};
// Makes a backup safe to run from, given that the cluster went on after it was taken.
void prepare_restored_state(Ledger& ledger, const RestoreFacts& facts);

}  // namespace berth::controller

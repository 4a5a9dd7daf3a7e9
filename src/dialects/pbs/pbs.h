// PBS Pro's dialect, with the Torque forms that scripts and tools still use.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dialects/common/dialect.h"
#include "dialects/common/runtime.h"
#include "dialects/options/parser.h"
#include "protocol/messages/requests.h"

namespace berth::pbs {

constexpr std::string_view kVersion = "23.06.06";
constexpr std::string_view kVersionLine = "pbs_version = 23.06.06\n";

// options.cpp
extern const Grammar kQsub;
extern const Grammar kPbsdsh;
const Grammar& tmrsh_grammar();

// control_options.cpp
extern const Grammar kQstat;
extern const Grammar kQselect;
extern const Grammar kPbsnodes;
extern const Grammar kQdel;
extern const Grammar kQhold;
extern const Grammar kQrls;
extern const Grammar kQrerun;
extern const Grammar kQsig;
extern const Grammar kQalter;
extern const Grammar kQmove;

// alteration.cpp. `settings` are in qsub's grammar.
JobChange job_change(const Settings& settings, const JobView& view, const Origin& origin);

// request.cpp, with the help of resources.cpp, chunks.cpp and other_attributes.cpp
//
// A job's labels have the names of PBS's attributes, such as "project" and "Resource_List.select".
constexpr std::string_view kResourcePrefix = "Resource_List.";
constexpr std::string_view kDefaultProject = "_pbs_project_default";
const Conventions& conventions();
// [[[[CC]YY]MM]DD]hhmm[.SS]. A time that has passed rolls forward by the smallest part left out.
Instant parse_date_time(std::string_view text, Instant now);
Seconds parse_walltime(std::string_view text);
// Reads the -W lists.
void read_other_attributes(Draft& draft);
// Cuts a -W list into NAME=VALUE items.
Strings attributes_in(std::string_view list);
// Sets cput, vmem or another limit. False if there is no limit of that name.
bool set_limit(std::string_view name, std::string_view value, Limits& limits);
void read_resources(const Origin& origin, Draft& draft);
void read_select(std::string_view text, Place place, Draft& draft);
void read_node_spec(std::string_view text, Place place, Draft& draft);
// Sets one resource of a chunk. False if chunks have no resource of that name.
bool set_chunk_resource(std::string_view name, std::string_view value, Chunk& chunk,
                        Phrasing& phrasing);
// For a resource that is neither an amount of a chunk nor a limit.
// `chunk` is null for a resource of the whole job.
void read_other_resource(std::string_view name, std::string_view value, Chunk* chunk, Place place,
                         Draft& draft);

// runtime.cpp
// The job's sandbox, if it has one, and otherwise the folder that it asked for.
std::string start_folder(const JobView& view, std::string_view server);
Runtime runtime(const Launch& launch, const Surroundings& surroundings);
std::string ending_notice(const JobView& view, Cause cause, Instant now);
// For the task that pbsdsh starts for that line of the node file, after `number` others.
Environment task_variables(int line, int number);

// replies.cpp
// "12.server", "12[3].server", or "12[].server" for a whole array.
std::string job_id(const JobRef& job, bool is_array, std::string_view server);
// Exit_status, as qstat -f shows it.
int exit_status(const JobView& view);
// What `qsub -W block=true` returns for this job.
int wait_status(const JobView& view);
Error malformed_id(const std::string& text);
// The error, with the job as its subject, named as PBS does.
Error about(Error error, const JobRef& job, std::string_view server);
// `error.subject` is the job's id, where the error is about one. For a bad resource it is
// "Resource_List.NAME" or "select.NAME", and `error.cause` is unknown_feature if there is no such
// resource, or conflict if a chunk cannot have it.
Refusal refusal(std::string_view command, const Error& error);
// The same for pbsdsh and pbs_tmrsh.
Refusal launcher_refusal(std::string_view command, const Error& error);
std::string describe_task_exit(int number, ExitStatus status, bool verbose);

}  // namespace berth::pbs

// A job on its way from words to a request: what goes into a dialect, and what comes out.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include <functional>
#include "base/environment.h"
#include "base/error.h"
#include "dialects/options/settings.h"
#include "model/finding.h"
#include "model/job_spec.h"
#include "model/rule_id.h"
#include "model/site.h"
#include "model/site_resources.h"

namespace berth {

// The circumstances of a submission.
struct Origin {
    std::string host;
    std::string folder;
    std::string home;
    Environment environment;
    unsigned umask = 022;
    std::int64_t open_files = 0;
    std::int64_t stack_bytes = 0;
    Instant now;
    LsfHabits lsf;
    std::string platform;  // a platform_mark()
    ProcessLimits limits;  // the submitter's own, for a dialect that passes them on
    std::string command_line;
    // Fails if the file cannot be read. It is empty where the submitter's files are out of reach.
    std::function<std::string(const std::string& path)> read_file;
};

struct Script {
    std::string path;     // as typed; empty for standard input and for commands
    std::string text;     // decoded
    std::string command;  // set if `text` merely wraps this command, and so has no directives
    Strings arguments;

    // From a file's bytes, however they were saved. Refuses what is empty or is not text.
    static Script from_bytes(std::string path, std::string_view bytes);
    static Script from_shell_line(const std::string& line);
    // Runs the words as they are, with no shell between them and the program.
    static Script from_words(const Strings& words);

    // For messages.
    std::string label() const { return path.empty() ? "stdin" : path; }
};

struct Draft {
    Settings settings;  // directives, environment and command line together
    JobSpec spec;
    Payload payload;
    Findings findings;
    Strings passed;               // the variables that its options name: NAME, or NAME=VALUE
    std::string user;             // whom the job asks to run as; empty for the submitter
    bool wait = false;            // the submitting command is to wait for the job's end
    std::map<Code, Place> blame;  // where the script asked for what each refusal would be about
    std::map<std::string, Place> named_places;  // the same for each NamedResource, by its name
    Strings own_exports;                        // NAME=VALUE, from berth's --env

    // Points that refusal at whichever of the options was given last.
    void blame_on(Code refusal, std::initializer_list<std::string_view> options);
    // Where the script asked for what a refusal with this subject is about.
    std::optional<Place> place_of(Code refusal, const std::string& subject) const;
    // Gives the cluster's refusal the line that `blame` has for it.
    void point_at_cause(Error& error, const Script& script) const;
    void point_at_causes(Findings& of_cluster) const;
    void note(RuleId rule, Place place, std::string message, std::string fix = {});
    void warn(RuleId rule, Place place, std::string message, std::string fix = {});
    // `subject` is the part of a directive that is accepted and does nothing.
    void note_about(RuleId rule, Place place, std::string subject, std::string message);
    // `what` names an option, or a part of one, that is accepted and does nothing.
    void note_no_effect(std::string_view what, Place place);
    // For what changes the job's outcome, and berth cannot do. berth's own cluster refuses such a
    // job, but it can still be translated, or sent to the real scheduler.
    void note_unsupported(std::string_view what, Place place, std::string instead);
    // For a job whose files are brought or made only when it starts.
    void skip_checks_of_files();
    // For what means different things at different sites. See is_up_to_site().
    void note_up_to_site(RuleId rule, Place place, std::string message);
    // Adds a resource that only a site can define to `list`, which is the job's or a chunk's.
    void name_resource(NamedResources& list, NamedResource resource, Place place);
};

// Such a finding of a draft is for `berth inspect`, which asks no site. Admission and translation
// say what really becomes of that part of the request.
bool is_up_to_site(const Finding& finding);
// Refuses a resource's name that is a typing mistake for one of the dialect's own.
void refuse_misspelt_resource(std::string_view name, const Strings& known);
// For an option that names a file.
std::string read_named_file(const std::string& path, const Origin& origin);
// Reads "1-10:2%3", where 3 is the most tasks that may run at once.
void set_array(JobSpec& spec, std::string_view text);

}  // namespace berth

// A scheduler has no idempotency key, so a submission whose reply is lost must not simply be
// repeated. The script's file gets a random name, which the scheduler then shows as the job's
// command or comment. After an unclear reply, the sender lists the user's jobs and looks for that
// name. It sends again only when the job is certainly absent. Should two copies get in all the
// same, it cancels one.
#include "client/remote/sending.h"

#include <set>

#include "base/format.h"
#include "base/paths.h"
#include "os/clock.h"
#include "os/system.h"

namespace berth::remote {
namespace {

constexpr int kMostSendings = 3;
constexpr int kMostLooks = 6;
// A request that is still in the scheduler's inbox may be served after a look that came later.
constexpr int kEmptyLooksNeeded = 2;
constexpr Millis kFirstLookPause{500};
constexpr int kCannotPrepare = 125;

class Sender {
public:
    Sender(Shell& shell, Driver& driver, const JobSpec& spec, const Payload& payload)
        : shell_(shell),
          driver_(driver),
          spec_(spec),
          payload_(payload),
          folder_(shell.remote_user().state_folder),
          file_(formatted("{}/sent/{}", folder_, key_)) {}

    SentJob send() {
        for (int sendings = 1;; ++sendings) {
            std::optional<JobId> id = try_once();
            if (!id) id = look_for_job();
            if (id) return {*id, sendings > 1 ? cancel_duplicates(*id) : ""};
            if (sendings == kMostSendings)
                fail(Code::unreachable, last_error_.message + "; the job was not queued",
                     "try again later");
        }
    }

private:
    // A scheduler fails a job whose log has no folder, where berth would make one.
    std::string preparation() const {
        std::string code = "unset SBATCH_WAIT\n";
        for (const auto& [name, value] : payload_.environment)
            code += value.empty()
                        ? formatted("unset {}\n", shell_quoted(name))
                        : formatted("export {}\n", shell_quoted(formatted("{}={}", name, value)));
        for (const auto& log : {spec_.streams.output, spec_.streams.error}) {
            const std::string folder = parent_of(log);
            if (!log.empty() && !contains(folder, "%"))
                code +=
                    formatted("[ -d {0} ] || mkdir -p -- {0} 2>/dev/null\n", shell_quoted(folder));
        }
        return code;
    }

    // The file is there for as long as the scheduler's command runs.
    std::optional<JobId> try_once() {
        const std::string code = formatted(
            "cd -- {0} || exit {5}\n[ -d {1}/sent ] && [ -d {1}/output ] || mkdir -p -m 700 "
            "{1}/sent {1}/output || exit {5}\n"
            "{2} >{3} || {{ rm -f {3}; exit {5}; }}\n{4}\ncode=$?; rm -f {3}; "
            "exit $code",
            shell_quoted(spec_.program.folder), shell_quoted(folder_), printing(payload_.script),
            shell_quoted(file_), preparation() + driver_.submission(file_, spec_), kCannotPrepare);

        CommandResult result;
        try {
            result = shell_.run(code);
        } catch (const Failure& failure) {
            if (failure.error().code != Code::unreachable) throw;
            last_error_ = failure.error();
            may_be_running_ = shell_.is_remote();
            return std::nullopt;
        }

        if (const auto id = driver_.id_in(result.out)) return id;
        if (result.code == kCannotPrepare)
            fail(Code::system,
                 formatted("cannot leave the script on {}: {}", shell_.route().name,
                           trim(result.err, "\n")),
                 "make room in your home folder there");

        last_error_ = error_from(items(driver_.submission({}, spec_), " ").front(), result, shell_);
        const bool is_refusal =
            result.code != 0 && last_error_.code != Code::unreachable && !was_killed(result);
        if (is_refusal) fail(last_error_);
        was_accepted_ = result.code == 0;
        return std::nullopt;
    }

    std::set<JobId> jobs_with_key() {
        const JobQuery own{.user = shell_.remote_user().name, .finished = true};
        std::set<JobId> found;
        for (const auto& views :
             {driver_.jobs(own), driver_.history(own, begun_ - std::chrono::hours{1})}) {
            for (const JobView& view : views) {
                if (contains(view.spec().program.command + view.spec().comment, key_))
                    found.insert(view.job.submission);
            }
        }
        return found;
    }

    // Empty if the job was certainly not queued. Fails if that cannot be known.
    std::optional<JobId> look_for_job() {
        int empty_looks = 0;
        for (int look = 0; look < kMostLooks; ++look) {
            pause_for(kFirstLookPause * (1 << look));
            try {
                if (may_be_running_)
                    may_be_running_ = shell_.run("[ -e " + shell_quoted(file_) + " ]").code == 0;
                if (const auto found = jobs_with_key(); !found.empty()) return *found.begin();
                if (may_be_running_) continue;

                ++empty_looks;
                if (empty_looks < kEmptyLooksNeeded) continue;
                if (!was_accepted_ && driver_.remembers(std::chrono::ceil<Seconds>(now() - begun_)))
                    return std::nullopt;
                break;
            } catch (const Failure& failure) {
                empty_looks = 0;
                if (failure.error().code == Code::unreachable) continue;
                last_error_.message += formatted("; then {}", failure.what());
                break;
            }
        }
        fail(Code::unreachable, last_error_.message + "; the job may or may not have been queued",
             formatted("look for it before you submit it again: berth queue --all --site {}",
                       shell_quoted(shell_.route().name)));
    }

    // Returns a warning for any copy that may be left. The job is queued, so nothing here may fail.
    std::string cancel_duplicates(JobId kept) {
        std::set<JobId> copies;
        try {
            copies = jobs_with_key();
        } catch (const Failure& failure) {
            return formatted(
                "job {} had to be sent again, and the first copy may be queued too: {}", kept,
                failure.what());
        }

        copies.erase(kept);
        Strings warnings;
        for (const JobId id : copies) {
            try {
                const Strings words = driver_.action(Verb::cancel, {id}, !spec_.array.empty());
                const CommandResult result = shell_.run(shell_command(words));
                if (result.code != 0) fail(error_from(words[0], result, shell_));
            } catch (const Failure& failure) {
                warnings.push_back(
                    formatted("job {} is a second copy of job {}, and could not be cancelled: {}",
                              id, kept, failure.what()));
            }
        }
        return join(warnings, "; ");
    }

    Shell& shell_;
    Driver& driver_;
    const JobSpec& spec_;
    const Payload& payload_;
    std::string key_ = "berth-" + random_token();
    std::string folder_;
    std::string file_;
    Instant begun_ = now();
    Error last_error_;
    bool may_be_running_ = false;  // the scheduler's command, whose connection was lost
    bool was_accepted_ = false;    // with a reply that has no id in it
};

}  // namespace

SentJob send_once(Shell& shell, Driver& driver, const JobSpec& spec, const Payload& payload) {
    return Sender(shell, driver, spec, payload).send();
}

}  // namespace berth::remote

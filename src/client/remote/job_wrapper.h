// Gives a job on Slurm the features that berth's own daemons would give it.
//
// Nothing of berth runs on such a cluster's nodes. So berth sends a bash script in place of the
// user's. That wrapper has the same directives, runs the user's script as its child, passes signals
// on to it, and exits with its code. Each feature adds its own code before and after.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace berth::remote {

// All the code can call `berth_job_is_running`, which asks Slurm whether nobody has ended the job
// yet, and returns 2 if Slurm does not answer. It writes to the job's log with `berth_say`. It can
// read $berth_job, which is the job's id as berth writes it: 12, or 12_3. The code in `after` can
// also read these:
//
//   $berth_code        the script's exit code
//   $berth_ending      "exited", or "terminated" if Slurm is ending the job: it was cancelled or
//                      requeued, or is at its time limit. SIGKILL then follows in KillWait seconds.
//                      Call berth_check_ending first
//   $berth_runs_again  "1" if an earlier part has sent the job back to the queue
struct WrapperPart {
    std::string directives;  // whole #SBATCH lines, which win over the script's
    std::string before;      // runs before the script starts
    std::string beside;      // runs just after it has started, as the process $berth_pid
    std::string awaited;     // waits for the script's leftover processes; signals still count
    std::string after;       // runs after all that, with Slurm's signals ignored
    std::string launcher;    // words of sh, for a program that runs first and becomes the script
};

// `script` is in Slurm's dialect. The parts' code runs in their order. With no parts, the script
// is returned as it is.
std::string wrapped_for_slurm(const std::string& script, const std::vector<WrapperPart>& parts);

// The lines in which sbatch or qsub looks for directives, without the #! line, and with PBS's
// continued lines joined.
std::string header_of(std::string_view script);
// Words of sh for the program that runs the script.
std::string interpreter_words(std::string_view script);

}  // namespace berth::remote

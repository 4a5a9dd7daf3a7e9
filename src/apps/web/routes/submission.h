// POST /api/v1/jobs, and jobs/JOB/rerun, which the controller does by itself. A new job goes:
//
//   web server --PrepareRequest--> controller --starts, as the user--> berth-web prepare-job
//              <---PreparedJob---------------------------------------- drafts and checks the job
//              --SubmitRequest---> controller
//
// Both requests carry the caller's token, so the job has no more rights than the token has. The
// helper runs on the controller's host, where users may have no login, and so it runs nothing of
// theirs.
#pragma once

namespace berth::web {

// The helper. It has the job's JSON on standard input, and a socket for its Reply as standard
// output.
void run_job_preparer();

}  // namespace berth::web

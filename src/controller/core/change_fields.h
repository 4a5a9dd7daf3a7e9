// Applies a JobChange field by field, by what model/job_fields.h declares of each field.
#pragma once

#include "protocol/messages/requests.h"

namespace berth::controller {

JobSpec with_change(JobSpec spec, const JobChange& change);
// `change`, with each field that `stronger` names taken from there.
JobChange overridden_by(JobChange change, const JobChange& stronger);
// Whether the change gives `spec` anything that only a waiting job may take.
bool needs_admission(JobChange change, const JobSpec& spec);
// The part of the change that a running job may take.
JobChange part_for_running_job(JobChange change);

}  // namespace berth::controller

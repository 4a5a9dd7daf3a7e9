// Takes out of a job what only its owner may see. model/job_fields.h says what that is.
#pragma once

#include "model/job.h"

namespace berth {

void redact(Submission& submission);
void redact(Job& job);

}  // namespace berth

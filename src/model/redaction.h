// Takes out of a job what only its owner may see. model/job_fields.h says what that is.
#pragma once

#include "model/job.h"

namespace berth {

// An unnamed LSF job is named after its whole command line, which may hold secrets. Other users see
// only the program's name.
void note_if_name_is_private(JobSpec& spec, std::string_view script);
bool has_private_name(const Submission& submission);
// Makes the note that a job from an older release lacks, before the job is rewritten.
void keep_name_private(Submission& submission);

// What others see in the place of a private name.
std::string public_name(std::string_view name);

void redact(Submission& submission);
void redact(Job& job);

}  // namespace berth

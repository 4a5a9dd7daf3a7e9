// The folders that a job is given on a node. Root makes each at a path of berth's choosing and
// hands it over. Whatever is then inside is the user's doing, so it is removed as the user.
#pragma once

#include <string>

#include "config/layout/layout.h"
#include "os/fd.h"
#include "protocol/messages/orders.h"

namespace berth::node {

// The job's folder holds its script.
void make_job_folder(const std::string& folder, const Launch& launch);
// A listening socket that only the owner can reach.
Fd make_step_socket(const std::string& path, const Launch& launch);
// Makes it in `parent`, which may hang, so call this from a helper process.
std::string make_tmp_folder(const std::string& parent, JobId job, const User& owner);
// A job's TMPDIR has one name on all its nodes, since mpirun copies the first node's variables. So
// a job on several nodes has two folders on each: the node's own, whose random name also marks the
// job's processes, and the common one. Nodes that share a file system share the common folder, and
// the last of them to end removes it. These two functions may hang as well.
std::string make_own_tmp_folder(const Launch& launch);
// Returns `own` for a job on one node, and if something else has taken the common name.
std::string make_common_tmp_folder(const std::string& own, const User& owner);
// The folder for output that the job names no file for. On a cluster of several hosts this is in
// the user's home, which the hosts share, and the job's own process makes it.
std::string output_folder_for(const Launch& launch, const Home& home);

// A removal that takes longer than `timeout` goes on in the background.
void remove_folders(const std::string& job_folder, const Traces& traces, Millis timeout);

}  // namespace berth::node

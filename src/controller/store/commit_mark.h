// A small file that says how far the database had come.
//
// SQLite takes a WAL that is empty, short or missing for a crash in the middle of a commit, and
// silently opens an earlier state. So the database counts its commits, and after each one the count
// is also written here. A database that has fewer than the mark has lost some.
//
// The mark is not synced, so it adds no wait to a commit. It is written after the commit is
// durable, so it can fall behind the database but never get ahead.
#pragma once

#include <cstdint>
#include <string>

#include "model/job_ref.h"

namespace berth {

struct CommitMark {
    std::int64_t commits = 0;
    JobId last_id = 0;

    // Zeros, if the file is missing or cannot be understood.
    static CommitMark read(const std::string& path);
    // Does nothing if it cannot. Once the file exists, this needs no room on the disk.
    void write(const std::string& path) const;
};

}  // namespace berth

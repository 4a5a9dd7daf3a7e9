#!/bin/bash
# What snapshot_start.sh and snapshot_finish.sh share. All three are kept in the snapshot's folder,
# which take_snapshot.sh describes. A job runs in a working copy of its snapshot:
#
#   the project                   the working copy
#   train.py (edited since)       train.py           a copy of the frozen file
#   data/ (ignored by git)   <--- data               a link, so it is read and written in place
#   last.pt (ignored)        ==== last.pt            a hard link, which is safe to rename or copy
#   results                  ---> results/           new. A link in the project shows it at once,
#                                                    and the finish moves it there
#
# Nothing that the job wrote is ever removed. If the finish cannot move a file, or never runs, the
# working copy stays, and the job's next run finishes it first.
#
# In all three, a function's PATH is empty for the top folder, and otherwise like /src/models.
# shellcheck disable=SC2034
shopt -s nullglob dotglob
store=${0%/*} job=$1
project='' work_prefix='' commit=''
# shellcheck source=/dev/null
. "$store/settings.sh" || exit
work=$work_prefix$job
# Made last, when the working copy is whole. It lists the links as "INODE PATH", with a null byte
# after each. The inode is the project's file's, or "-" for a symbolic link.
started=$store/started-$job
# What earlier runs of this job have made. The next run has it in its working copy again, so that it
# can remove or replace an old checkpoint.
made=$store/made-$job
# The frozen files that an earlier run of this job has changed. Later runs use the changed ones.
rewritten=$store/rewritten-$job

say() { echo "berth: $*" >&2; }
is_present() { [ -e "$1" ] || [ -L "$1" ]; }
is_real_folder() { [ -d "$1" ] && [ ! -L "$1" ]; }
is_link_to() { [ -L "$1" ] && [ "$(readlink -- "$1")" = "$2" ]; }

# Python would trust the compiled code of an edited file that has the same size and second.
is_never_shared() {
  case ${1##*/} in .git | __pycache__ | .*.berth-job-*) true ;; *) false ;; esac
}

declare -A made_paths rewritten_paths
read_earlier_runs() {
  local path
  [ ! -f "$made" ] || while IFS= read -r -d '' path; do made_paths[$path]=1; done <"$made"
  [ ! -f "$rewritten" ] || while IFS= read -r -d '' path; do rewritten_paths[$path]=1; done <"$rewritten"
}
was_rewritten() { [ -n "${rewritten_paths[.$1]}" ]; }

declare -A linked
read_links() {
  local entry
  while IFS= read -r -d '' entry; do linked[${entry#* }]=${entry%% *}; done <"$started"
}

# Jobs that start or end together take turns, where the file system has locks.
lock_project() { exec 9<"$project" && flock -w 20 9; } 2>/dev/null

# remove_stale_links PATH: those to what the job has made, and then removed.
remove_stale_links() {
  local live
  for live in "$project$1"/*; do
    if [ ! -e "$live" ] && is_link_to "$live" "$work${live#"$project"}"; then rm -- "$live"; fi
  done
}

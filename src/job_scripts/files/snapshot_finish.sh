#!/bin/bash
# snapshot_finish.sh JOB
#
# Moves what the job wrote into the project, and removes the working copy. The job's processes have
# ended.
# shellcheck source=src/job_scripts/files/snapshot_common.sh
. "${0%/*}/snapshot_common.sh" || exit

inode_of() { stat -c %i -- "$1" 2>/dev/null; }

has_same_content() {
  if [ -L "$1" ] || [ -L "$2" ]; then
    [ -L "$1" ] && is_link_to "$2" "$(readlink -- "$1")"
  else
    cmp -s -- "$1" "$2"
  fi
}

is_as_frozen() {
  local own=$work$1 frozen=$store/files$1
  is_present "$frozen" || return 1
  if [ -L "$own" ] || [ "$own" -nt "$frozen" ] || [ "$own" -ot "$frozen" ]; then
    has_same_content "$own" "$frozen"
  fi
}

# Whether the job has left alone a file that it was given as a hard link. The project's own may have
# been replaced or removed since.
is_untouched_link() {
  [ -n "${linked[.$1]}" ] && [ ! "$work$1" -nt "$started" ] &&
    [ "$(inode_of "$work$1")" = "${linked[.$1]}" ]
}

# Whether the project's file is still the one that this run of the job began with.
may_replace() {
  local live=$project$1
  if [ -d "$live" ]; then
    false
  elif [[ ${linked[.$1]} == [0-9]* ]]; then
    [ "$(inode_of "$live")" = "${linked[.$1]}" ] &&
      { [ ! "$live" -nt "$started" ] || [ ! "$live" -nt "$work$1" ]; }
  elif is_present "$store/files$1" && ! was_rewritten "$1"; then
    has_same_content "$live" "$store/files$1"
  else
    # Unlike the time of its content, this one is new for a file that has been moved here.
    [ -n "$(find "$live" -prune ! -cnewer "$started")" ]
  fi
}

# Prints each symbolic link that the job may have made or moved, and its target. Of the project's
# folders that the job has links to, it looks only where something has changed.
list_symbolic_links() {
  local key folders=()
  for key in "${!linked[@]}"; do
    [ ! -L "$work${key#.}" ] || [ ! -d "$project${key#.}" ] || folders+=("$project${key#.}/")
  done
  find "$work" -type l -printf '%p\0%l\0'
  ((${#folders[@]} == 0)) || find "${folders[@]}" -mindepth 1 -type d ! -newer "$started" -prune \
    -o -type l -cnewer "$started" -printf '%p\0%l\0' 2>/dev/null
}

# is_renamed_link LINK TARGET. Unlike one that the job has made, it is older than the run.
is_renamed_link() {
  local key=.${2#"$project"}
  [ "${linked[$key]}" = - ] && is_present "$2" && ! is_link_to "$work${key#.}" "$2" &&
    [ -n "$(find "$1" -prune ! -newer "$started")" ]
}

# After `mv results results.old`, only the link has moved. It is replaced by what it leads to,
# before anything new can take the old name. A link into the working copy would soon dangle, so it
# is pointed at the project.
mend_symbolic_links() {
  local found=() at link target
  # All are listed before any is moved.
  while IFS= read -r -d '' link; do found+=("$link"); done < <(list_symbolic_links)
  for ((at = 0; at < ${#found[@]}; at += 2)); do
    link=${found[at]} target=${found[at + 1]}
    if [[ $target == "$work"/* ]]; then
      ln -sfT -- "$project${target#"$work"}" "$link"
    elif is_renamed_link "$link" "$target"; then
      { rm -- "$link" && mv -T -- "$target" "$link"; } || return
    fi
  done
}

# The job has removed its link to a folder, and made another folder of that name. Merging the two
# would mix old results with new.
set_replaced_folder_aside() {
  if [ "${linked[.$1]}" != - ] || ! is_real_folder "$project$1"; then return 0; fi
  mv -T --backup=numbered -- "$project$1" "$project$1.before-job-$job" &&
    say "the job has replaced ${1#/}, whose old content is in $project$1.before-job-$job"
}

# move_if_absent PATH
move_if_absent() {
  local own=$work$1 live=$project$1
  is_present "$live" || { mkdir -p -- "${live%/*}" && mv -nT -- "$own" "$live" 2>/dev/null; }
  ! is_present "$own" || return
  if [ -d "$store/files${1%/*}" ] && ! is_present "$store/files$1" && [ -z "${linked[.$1]}" ]; then
    [ -n "${made_paths[.$1]}" ] || printf '.%s\0' "$1" >>"$made"
  fi
}

# move_file PATH. Of two links such as "latest", the later one wins.
move_file() {
  local own=$work$1 live=$project$1 name=${1##*/} stem other
  if move_if_absent "$1" || has_same_content "$own" "$live"; then
    :
  elif { [ -L "$own" ] && [ -L "$live" ] && ! is_present "$store/files$1"; } || may_replace "$1"; then
    mv -fT -- "$own" "$live" || return
  else
    # The ending stays, so that patterns in .gitignore still match.
    stem=$name
    [[ $name != ?*.* ]] || stem=${name%.*}
    other=${live%/*}/$stem.job-$job${name#"$stem"}
    mv -T --backup=numbered -- "$own" "$other" || return
    say "${1#/} was also changed outside the job, so the job's version is $other"
    return
  fi
  ! is_present "$store/files$1" || printf '.%s\0' "$1" >>"$rewritten"
}

# move_written PATH
move_written() {
  local own live path status=0
  for own in "$work$1"/*; do
    path=${own#"$work"} live=$project${own#"$work"}
    if is_never_shared "$path" || is_link_to "$own" "$live"; then continue; fi
    if is_link_to "$live" "$own"; then rm -- "$live"; fi

    if [ ! -L "$own" ] && [ "$own" -ef "$live" ]; then
      # A hard link needs no moving. Anything else that leads here would be left dangling.
      [ ! -L "$live" ] || status=1
    elif ! is_real_folder "$own"; then
      is_untouched_link "$path" || { ! was_rewritten "$path" && is_as_frozen "$path"; } ||
        move_file "$path" || status=1
    elif ! set_replaced_folder_aside "$path"; then
      status=1
    elif [ -d "$store/files$path" ] || ! move_if_absent "$path"; then
      move_written "$path" || status=1
    fi
  done

  remove_stale_links "$1"
  return "$status"
}

# Slurm's own sbatch, called by this job, has queued jobs that are to start in the working copy.
is_start_folder_of_other_jobs() {
  [ -z "${BERTH_HOME-}" ] && [ -n "${SLURM_JOB_ID-}" ] &&
    (unset "${!SQUEUE_@}"; squeue --noheader --me --format=%Z/ 2>/dev/null) | grep -qF -- "$work/"
}

is_real_folder "$work" || exit 0
lock_project
read_earlier_runs
# Without this file, the job never began in the working copy.
if [ -f "$started" ] && ! { read_links; mend_symbolic_links && move_written ''; }; then
  say "error: some of the job's files could not be moved to $project; they are in $work"
  exit 1
fi
rm -f -- "$started"
rm -rf -- "$work"
if is_start_folder_of_other_jobs; then ln -sT -- "$project" "$work"; fi

#!/bin/bash
# Runs a job in a working copy of its snapshot, and moves what the job wrote into the project.
# It is kept in the snapshot's folder, which take_snapshot.sh describes.
#
#   run.sh start JOB PROGRAM...   makes the working copy, and becomes PROGRAM there
#   run.sh finish JOB             when the job's processes have ended
#
#   the project                   the working copy
#   train.py (edited since)       train.py           a copy of the frozen file
#   data/ (ignored by git)   <--- data               a link, so it is read and written in place
#   last.pt (ignored)        ==== last.pt            a hard link, which is safe to rename or copy
#   results                  ---> results/           new. A link in the project shows it at once,
#                                                    and `finish` moves it there
#
# Nothing that the job wrote is ever removed. If `finish` cannot move a file, or never runs, the
# working copy stays, and the job's next run finishes it first.
shopt -s nullglob dotglob
store=${0%/*} action=$1 job=$2
shift 2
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

# Whether git has the folder only so that it exists, as with data/.gitkeep.
is_placeholder() {
  local path
  for path in "$1"/*; do
    case ${path##*/} in .gitkeep | .keep | .gitignore | README*) ;; *) return 1 ;; esac
  done
}

# Each function's PATH is empty for the top folder, and otherwise like /src/models.

declare -A made_paths rewritten_paths
read_earlier_runs() {
  local path
  [ ! -f "$made" ] || while IFS= read -r -d '' path; do made_paths[$path]=1; done <"$made"
  [ ! -f "$rewritten" ] || while IFS= read -r -d '' path; do rewritten_paths[$path]=1; done <"$rewritten"
}
was_rewritten() { [ -n "${rewritten_paths[.$1]}" ]; }
is_own_output() { [ -n "${made_paths[.$1]}" ] && [ ! -L "$project$1" ] && ! is_present "$work$1"; }

# link_entries PATH ENTRY...: a file gets a hard link if the file system and its owner allow one.
link_entries() {
  local folder=$1 live files=() others=()
  shift
  for live; do [ -L "$live" ] || [ ! -f "$live" ] || files+=("$live"); done
  ((${#files[@]} == 0)) || printf '%s\0' "${files[@]}" | xargs -0 ln -t "$work$folder" -- 2>/dev/null

  files=()
  for live; do
    if is_present "$work${live#"$project"}"; then files+=(".${live#"$project"}"); else others+=("$live"); fi
  done
  if ((${#files[@]} > 0)); then
    printf '%s\0' "${files[@]}" | (cd -- "$work" && xargs -0 stat --printf '%i %n\0') || return
  fi
  ((${#others[@]} > 0)) || return 0
  printf '%s\0' "${others[@]}" | xargs -0 ln -s -t "$work$folder" -- &&
    printf -- '- .%s\0' "${others[@]#"$project"}"
}

# link_unfrozen PATH: prints the list of links.
link_unfrozen() {
  local live path missing=()
  for live in "$project$1"/*; do
    path=${live#"$project"}
    if is_never_shared "$path" || is_own_output "$path"; then
      continue
    elif ! is_present "$work$path"; then
      missing+=("$live")
    elif is_real_folder "$work$path" && [ -d "$live" ]; then
      if is_placeholder "$work$path" && [[ $start_folder/ != "$live"/* ]]; then
        rm -r -- "${work:?}$path" && missing+=("$live")
      else
        link_unfrozen "$path" || return
      fi
    fi
  done
  link_entries "$1" "${missing[@]}"
}

declare -A linked
read_links() {
  local entry
  while IFS= read -r -d '' entry; do linked[${entry#* }]=${entry%% *}; done <"$started"
}
inode_of() { stat -c %i -- "$1" 2>/dev/null; }

make_working_copy() {
  rm -f -- "$started"
  mkdir -m 700 -- "$work" || return
  cp -RP --preserve=mode,timestamps -- "$store/files/." "$work" || return
  chgrp --reference="$project" -- "$work" 2>/dev/null
  chmod --reference="$project" -- "$work" 2>/dev/null
  [ ! -d "$store/git" ] || cp -R -- "$store/git" "$work/.git" || return
  [ ! -f "$rewritten" ] || (cd -- "$work" && xargs -0 rm -f -- <"$rewritten") || return
  link_unfrozen '' >"$started.new" && touch -- "$started.new" && mv -- "$started.new" "$started"
}

take_back_own_outputs() {
  local key path
  for key in "${!made_paths[@]}"; do
    path=${key#.}
    if ! { is_own_output "$path" && is_present "$project$path" && is_real_folder "$work${path%/*}"; }; then
      continue
    elif mv -T -- "$project$path" "$work$path"; then
      ln -sT -- "$work$path" "$project$path"
    else
      ln -sT -- "$project$path" "$work$path"
    fi
  done
}

# Jobs that start or end together take turns, where the file system has locks.
lock_project() { exec 9<"$project" && flock -w 20 9; } 2>/dev/null

# show_new_files PATH
show_new_files() {
  local entry path
  for entry in "$project$1"/*; do
    if [ ! -e "$entry" ] && is_link_to "$entry" "$work${entry#"$project"}"; then rm -- "$entry"; fi
  done
  for entry in "$work$1"/*; do
    path=${entry#"$work"}
    if [ -L "$entry" ] || [ -n "${linked[.$path]}" ] || is_never_shared "$path"; then continue; fi
    is_present "$store/files$path" || is_present "$project$path" || ln -sT -- "$entry" "$project$path"
  done
}

# Looks every second at first, and at last every half minute, for as long as the process lives.
keep_showing_new_files() {
  local folders=('') folder seconds=0
  trap '' HUP INT USR1 USR2
  read_links
  while IFS= read -r -d '' folder; do
    folders+=("$folder")
  done < <(find "$store/files" -mindepth 1 -type d -printf '/%P\0')

  while sleep 1 && kill -0 "$1"; do
    ((++seconds < 30 || seconds % 30 == 0)) || continue
    for folder in "${folders[@]}"; do
      if is_real_folder "$work$folder" && [ ! "$work$folder" -ot "$started" ]; then
        show_new_files "$folder"
      fi
    done
  done
}

# Makes variables such as PBS_O_WORKDIR and PYTHONPATH name the working copy.
redirect_variables() {
  local name parts part value real
  for name in SLURM_SUBMIT_DIR PBS_O_WORKDIR LS_SUBCWD LS_EXECCWD PYTHONPATH PATH; do
    [ -n "${!name}" ] || continue
    parts=("${!name}") value=
    [[ $name != *PATH ]] || IFS=: read -r -d '' -a parts < <(printf '%s:' "${!name}")
    for part in "${parts[@]}"; do
      real=$part
      [[ $part != /* ]] || real=$(realpath -m -- "$part")
      if [[ $real/ == "$project"/* ]] && [ -d "$store/files${real#"$project"}" ]; then
        part=$work${real#"$project"}
      fi
      value+=:$part
    done
    export "$name=${value#:}"
  done

  # Otherwise `pip install -e .` would lead Python back to the project's own files.
  if [ -f "$work/pyproject.toml" ] || [ -f "$work/setup.py" ]; then
    [ -d "$store/files/src" ] && part=$work/src || part=$work
    export PYTHONPATH=$part${PYTHONPATH:+:$PYTHONPATH}
  fi
  # Apptainer adds these to APPTAINER_BIND, which a step may set for itself.
  export APPTAINER_BINDPATH=${APPTAINER_BINDPATH:+$APPTAINER_BINDPATH,}$project,$work
  export BERTH_JOB_PROJECT=$project BERTH_JOB_SNAPSHOT=$work BERTH_JOB_COMMIT=$commit
}

start() {
  start_folder=$(pwd -P)
  [ ! -L "$work" ] || rm -- "$work"
  [ ! -d "$work" ] || (finish) || exit
  lock_project
  read_earlier_runs
  if ! make_working_copy; then
    rm -rf -- "$work"
    say "error: cannot make the job's working copy of its snapshot, $work"
    exit 1
  fi
  take_back_own_outputs
  exec 9<&-

  redirect_variables
  [[ $start_folder/ != "$project"/* ]] || cd -- "$work${start_folder#"$project"}" || exit
  (keep_showing_new_files $$ </dev/null >/dev/null 2>&1 &)
  exec "$@"
}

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
  local found at link target
  mapfile -d '' found < <(list_symbolic_links)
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

  # What the job has made and removed again.
  for live in "$project$1"/*; do
    if [ ! -e "$live" ] && is_link_to "$live" "$work${live#"$project"}"; then rm -- "$live"; fi
  done
  return "$status"
}

# Slurm's own sbatch, called by this job, has queued jobs that are to start in the working copy.
is_start_folder_of_other_jobs() {
  [ -z "${BERTH_HOME-}" ] && [ -n "${SLURM_JOB_ID-}" ] &&
    squeue --noheader --me --format=%Z/ 2>/dev/null | grep -qF -- "$work/"
}

finish() {
  is_real_folder "$work" || return 0
  lock_project
  read_earlier_runs
  # Without this file, the job never began in the working copy.
  if [ -f "$started" ] && ! { read_links; mend_symbolic_links && move_written ''; }; then
    say "error: some of the job's files could not be moved to $project; they are in $work"
    return 1
  fi
  rm -f -- "$started"
  rm -rf -- "$work"
  if [ "$action" = finish ] && is_start_folder_of_other_jobs; then ln -sT -- "$project" "$work"; fi
}

case $action in
start) start "$@" ;;
finish) finish ;;
esac

#!/bin/bash
# snapshot_start.sh JOB PROGRAM...
#
# Makes the job's working copy, and becomes PROGRAM there.
# shellcheck source=src/job_scripts/files/snapshot_common.sh
. "${0%/*}/snapshot_common.sh" || exit
shift

# Whether git has the folder only so that it exists, as with data/.gitkeep.
is_placeholder() {
  local path
  for path in "$1"/*; do
    case ${path##*/} in .gitkeep | .keep | .gitignore | README*) ;; *) return 1 ;; esac
  done
}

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

# show_new_files PATH
show_new_files() {
  local entry path
  remove_stale_links "$1"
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

start_folder=$(pwd -P)
[ ! -d "$work" ] || /bin/bash "$store/snapshot_finish.sh" "$job" || exit
[ ! -L "$work" ] || rm -- "$work"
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

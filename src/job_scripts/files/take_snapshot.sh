#!/bin/bash
# Freezes the project that the current folder belongs to.
#
#   take_snapshot.sh STORE MOST_BYTES MOST_FILES
#
# STORE is a new folder, beside the user's other snapshots. It gets:
#
#   files/        the frozen files. One that the project's last snapshot has too is a hard link
#   sums          their checksums, for the next snapshot to compare with
#   git/          a .git folder for the job, with HEAD at the commit of this moment
#   settings.sh   where the project is, and where its jobs get their working copies
#
# The caller adds the three snapshot_*.sh, so that an upgrade does not change a waiting job.
#
# It prints a word for the result, and then that result's fields. A null byte follows each.
set -o pipefail
shopt -s nullglob
export LC_ALL=C
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
store=$1 most_bytes=$2 most_files=$3

answer() { printf '%s\0' "$@"; }
give_up() {
  rm -rf -- "$store"
  answer "$@"
  exit 1
}

holds_home() { [[ $(cd ~ && pwd -P)/ == "${1%/}"/* ]]; }

# Outside a repository, an empty one stands in, so that .gitignore files still count.
find_project() {
  project=$(git rev-parse --show-toplevel 2>/dev/null)
  is_repository=1
  if [ -z "$project" ] || holds_home "$project"; then
    project=$(pwd -P) is_repository=
    git init --quiet --bare --template= "$store/empty.git" || give_up failed
  fi
  if holds_home "$project"; then give_up home "$project"; fi
  cd -- "$project" || give_up failed
}

# git_files FOLDER OPTION...
git_files() {
  local repository=(-C "./$1")
  [ -n "$1$is_repository" ] || repository=(--git-dir="$store/empty.git" --work-tree=.)
  git "${repository[@]}" ls-files -z "${@:2}" | sort -zu
}

# What git tracks or would add in FOLDER, less what its .berthignore lists.
wanted_paths() {
  local excludes=(--exclude='.*.berth-job-*' --exclude=__pycache__)
  [ ! -f "$1.berthignore" ] || excludes+=(--exclude-from=.berthignore)
  git_files "$1" --cached --others --exclude-standard "${excludes[@]}" |
    comm -z -23 - <(git_files "$1" --cached --ignored "${excludes[@]}")
}

# FOLDER is empty for the project itself, and otherwise a submodule's path with a final slash.
list_files() {
  local path
  wanted_paths "$1" | while IFS= read -r -d '' path; do
    path=$1${path%/}
    if [ -L "$path" ]; then
      # A running job's new output is such a link, until the job ends.
      [[ $(readlink -- "$path") == *.berth-job-* ]] || printf '%s\0' "$path"
    elif [ -f "$path" ]; then
      printf '%s\0' "$path"
    elif [ -e "$path/.git" ]; then
      list_files "$path/" || exit
    fi
  done
}

# Prints "BYTES FILES NAME" for each of the project's top files and folders.
sizes_by_top_name() {
  xargs -0 -r stat --printf '%s %n\0' -- <"$store/list" | tr '\0\n' '\n?' | awk '
    { name = substr($0, length($1) + 2); sub(/\/.*/, "/", name); bytes[name] += $1; files[name]++ }
    END { for (name in bytes) printf "%.0f %d %s\n", bytes[name], files[name], name }'
}

check_size() {
  list_files '' | head -z -n "$((most_files + 1))" >"$store/list"
  local listed=$? sizes
  sizes=$(sizes_by_top_name) || give_up failed
  read -r bytes files < <(awk '{ b += $1; f += $2 } END { printf "%.0f %d\n", b, f }' <<<"$sizes")

  if ((files > most_files)); then
    give_up many "$(sort -k2,2nr <<<"$sizes" | head -n 1 | cut -d' ' -f3-)"
  elif ((listed != 0)); then
    give_up failed
  elif ((bytes > most_bytes)); then
    give_up large "$bytes" "$(sort -nr <<<"$sizes" | head -n 3)"
  fi
}

# Hard links share their mode, so programs are compared only with programs.
list_sums() {
  find . -type f -perm -u+x -exec sha256sum -z {} + | sed -z 's/^/x/'
  find . -type f ! -perm -u+x -exec sha256sum -z {} + | sed -z 's/^/-/'
}

# The sums are those of the copies, since the project's own files may change at any moment.
# Whatever goes wrong here only leaves a copy where a link would have done.
share_with_last_snapshot() {
  local last path_column=68
  last=${store%/*}/last-$(printf %s "$project" | cksum | cut -d' ' -f1)
  (cd -- "$store/files" && list_sums | sort -z >../sums)
  if [ -f "$last/sums" ]; then
    comm -z -12 "$last/sums" "$store/sums" | cut -z -c "$path_column-" |
      (cd -- "$last/files" && xargs -0 -r cp --link --force --parents -t "$store/files")
  fi
  ln -sfT -- "${store##*/}" "$last"
}

note_commit() {
  commit='' differs=''
  [ -n "$is_repository" ] && commit=$(git rev-parse --quiet --verify HEAD) || return 0
  [ -z "$(git --no-optional-locks status --porcelain --untracked-files=normal)" ] || differs=1

  mkdir -- "$store/git"
  echo "$commit" >"$store/git/HEAD"
  realpath -- "$(git rev-parse --git-common-dir)" >"$store/git/commondir"
  cp -- "$(git rev-parse --git-path index)" "$store/git/index"
}

# Beside the project, "../data" means the same in a working copy as in the project. Its new files
# can be renamed into the project only if both are on one file system.
choose_work_folder() {
  local parent=${project%/*}/ is_beside=1
  if [ ! -w "$parent" ] || [ "$(stat -c %d -- "$parent")" != "$(stat -c %d .)" ]; then
    parent=$project/ is_beside=
  fi
  printf 'project=%q\nwork_prefix=%q\ncommit=%q\n' \
    "$project" "$parent.${project##*/}.berth-job-${store##*-}-" "$commit" >"$store/settings.sh" ||
    give_up failed
  answer taken "$project" "$commit" "$differs" "$files" "$bytes" "$is_beside"
}

# The names of the folders that the job will find as symbolic links where it starts, and then the
# names of what is frozen at the project's top. A slash follows each.
list_names() {
  local path
  for path in "$start"/*/; do
    path=${path%/}
    [ -d "$store/files${path#"$project"}" ] || printf '%s/' "${path##*/}"
  done
  answer ''
  # A folder such as results/ may be there only for its README.
  for path in "$store/files"/*; do
    [ -z "$(find "$path" ! -type d ! -name '.*' ! -name 'README*' -print -quit)" ] || printf '%s/' "${path##*/}"
  done
}

command -v git >/dev/null || give_up no-git
(umask 077 && mkdir -p -- "$store/files") || give_up failed
start=$(pwd -P)
find_project
check_size
xargs -0 -r cp -P --preserve=mode,timestamps --parents -t "$store/files" -- <"$store/list" ||
  give_up failed
# Even if git ignores it, or paths such as ../train.py would lead out of the working copy.
mkdir -p -- "$store/files${start#"$project"}" || give_up failed
share_with_last_snapshot 2>/dev/null
note_commit
rm -rf -- "$store/list" "$store/empty.git"
choose_work_folder
list_names

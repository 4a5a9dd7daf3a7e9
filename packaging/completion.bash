# shellcheck shell=bash
# berth itself says what may come next. Where it has nothing to offer, bash completes files.
_berth() {
  mapfile -t COMPREPLY < <("$1" help complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _berth berth

# shellcheck shell=sh
# `module` and `ml` on an emulated node whose modules are not on this machine. They take any name and
# keep the list of what is loaded, so that a site's scripts run. They load no software, and say so.

berth_module_say() { echo "module (emulated): $*" >&2; }

# berth_module_without LIST NAME: the list, less every version of that module or that folder.
berth_module_without() {
  echo "$1" | tr : '\n' | awk -v name="$2" '$0 != "" && $0 != name && index($0, name "/") != 1' |
    paste -sd : -
}

berth_module_has_tree() {
  [ -z "${BERTH_NODE_MODULES-}" ] ||
    echo "${MODULEPATH-}" | tr : '\n' | sed 's,/*$,,' |
    grep -qxF "$(echo "$BERTH_NODE_MODULES" | tr : '\n')"
}

berth_module_change() {
  case $1 in
  load | add | try-load | try-add)
    LOADEDMODULES=$(berth_module_without "${LOADEDMODULES-}" "${2%%/*}")
    LOADEDMODULES=${LOADEDMODULES:+$LOADEDMODULES:}$2
    berth_module_say "$2 counts as loaded, but brings no software"
    berth_module_has_tree || berth_module_say "warning: the real node would not find $2 without:" \
      "module use ${BERTH_NODE_MODULES%%:*}"
    ;;
  unload | rm | del | remove) LOADEDMODULES=$(berth_module_without "${LOADEDMODULES-}" "$2") ;;
  use) MODULEPATH=$2${MODULEPATH:+:$MODULEPATH} ;;
  unuse) MODULEPATH=$(berth_module_without "${MODULEPATH-}" "$2") ;;
  *) berth_module_say "nothing is known of $2 here" ;;
  esac
}

module() {
  while case ${1-} in --version | -V) false ;; -*) true ;; *) false ;; esac do shift; done
  berth_module_verb=${1:-help}
  [ $# -eq 0 ] || shift
  case $berth_module_verb in
  purge | reset) LOADEDMODULES='' ;;
  list | li) berth_module_say "loaded: $(echo "${LOADEDMODULES:-none}" | tr : ' ')" ;;
  avail | av | spider) berth_module_say "the real node's modules are not here; any name loads" ;;
  help | --version | -V) berth_module_say "this stands in for the module system of an emulated node" ;;
  is-loaded) [ "$(berth_module_without "${LOADEDMODULES-}" "${1-}")" != "${LOADEDMODULES-}" ] || return 1 ;;
  swap | switch | sw)
    [ $# -lt 2 ] || { berth_module_change unload "$1" && shift; }
    berth_module_change load "${1-}"
    ;;
  *)
    for berth_module_name in "$@"; do
      case $berth_module_name in -*) ;; *) berth_module_change "$berth_module_verb" "$berth_module_name" ;; esac
    done
    ;;
  esac
  export LOADEDMODULES MODULEPATH
}

ml() {
  case ${1-} in
  '') module list ;;
  load | add | unload | rm | use | unuse | purge | reset | list | li | avail | av | spider | swap | show | -*) module "$@" ;;
  *) module load "$@" ;;
  esac
}

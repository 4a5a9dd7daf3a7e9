#include "client/ssh/server.h"

#include "base/environment.h"
#include "base/format.h"
#include "dialects/common/containers.h"

namespace berth::ssh {
namespace {

// Takes the variables that the job's batch script started with, so that srun sees the whole job and
// not this step. The GPUs stay as Slurm has numbered them for the step. What berth's own lines in
// the script export, such as how to enter its container, shows only in the script's children.
constexpr std::string_view kAdoptBatchVariables = R"x(
berth_adopt() {
  while IFS= read -rd '' berth_entry; do
    case ${berth_entry%%=*} in
    *_VISIBLE_DEVICES | GPU_DEVICE_ORDINAL | HOSTNAME | PWD | *[!A-Za-z0-9_]*) ;;
    $2) export "$berth_entry" ;;
    esac
  done <"/proc/$1/environ"
} 2>/dev/null
berth_pids=$(timeout 10 scontrol listpids "$SLURM_JOB_ID" 2>/dev/null </dev/null |
  awk '$3 == "batch" { print $1, $4 }')
for berth_pid in $(awk '$2 == 0 { print $1 }' <<<"$berth_pids"); do
  if grep -qsz ^SLURM_JOB_ID= "/proc/$berth_pid/environ"; then unset "${!SLURM_@}" "${!SRUN_@}"; fi
  berth_adopt "$berth_pid" '*'
done
for berth_pid in $(awk '$2 != 0 { print $1 }' <<<"$berth_pids" | sort -n | head -n 8); do
  berth_adopt "$berth_pid" 'BERTH_*'
  for berth_name in ${BERTH_JOB_EXPORTS-}; do berth_adopt "$berth_pid" "$berth_name"; done
done
)x";

// This comes before the script sets variables of its own, whose names the job may have too.
constexpr std::string_view kSaveVariables = R"x(
unset "${!SSH_@}" TERM DISPLAY OLDPWD
export -n SHELLOPTS BASHOPTS
berth_job_variables=$(export -p; export -pf)
)x";

constexpr std::string_view kFindPrograms = R"x(
give_up() { printf 'berth: error: %s\n    fix: %s\n' "$1" "$2" >&2; exit 1; }
sshd=$(PATH=$PATH:/usr/sbin:/usr/local/sbin:/sbin; type -P sshd) ||
  give_up "the node $HOSTNAME has no sshd" \
    "have OpenSSH's server installed there, or put an sshd on the job's PATH"
sftp=sftp-server
for folder in "${sshd%/*/*}"/lib{exec,}{,/openssh,/ssh} /usr/lib{exec,}{,/openssh,/ssh}; do
  [ ! -x "$folder/sftp-server" ] || { sftp=$folder/sftp-server; break; }
done
# Only root's sshd needs this folder, which its service would otherwise make.
[ "$EUID" != 0 ] || mkdir -p /run/sshd 2>/dev/null
)x";

// sshd gives each session a fresh environment, and starts it at home. So every session is forced
// through a script that restores the job's variables and folder, and then runs this. The programs
// that copy files stay outside the job's container, since few images have them.
constexpr std::string_view kSessionEnding = R"x(
berth_command=${SSH_ORIGINAL_COMMAND-}
unset SSH_ORIGINAL_COMMAND
export SHLVL=2
[ -x "$SHELL" ] || SHELL=$BASH
case $berth_command in
"$berth_on_host"*) eval "${berth_command#"$berth_on_host"}"; exit ;;
berth-sftp*) exec "$berth_sftp" ;;
"scp "* | "rsync --server "*) exec "$SHELL" -c "$berth_command" ;;
esac
set -- ${berth_command:+-c "$berth_command"}
[ -n "${BERTH_JOB_CONTAINER_COMMAND-}" ] || exec "$SHELL" "$@"
eval "berth_enter=($BERTH_JOB_CONTAINER_COMMAND)"
berth_enter+=("$BERTH_JOB_CONTAINER_FILE")
)x";

std::string session_ending() {
    return formatted("{}exec \"${{berth_enter[@]}}\" {} \"$@\"\n", kSessionEnding,
                     shell_command(shell_in_image()));
}

// The files are removed at once and are read through this shell's descriptors, so that a step that
// is killed leaves no key or variable behind. With SHLVL set, bash does not read ~/.bashrc for a
// command. sshd runs without the job's variables, whose libraries may not suit it, and exits with
// 255 even when all has gone well.
constexpr std::string_view kRunServer = R"x(
files=$(mktemp -d) || give_up "cannot make a temporary folder on $HOSTNAME" "see that TMPDIR has room"
own=/proc/$$/fd
(
  umask 077
  printf %s "$host_key" >"$files/host_key" &&
  printf %s "$client_key" >"$files/authorized_keys" &&
  {
    printf '%s\n' "$berth_job_variables"
    printf 'berth_sftp=%q berth_on_host=%q\n' "$sftp" "$on_host"
    printf 'cd -- %q\n%s' "$PWD" "$session_ending"
  } >"$files/session" &&
  printf '%s\n' "HostKey $own/5" "AuthorizedKeysFile $own/6" "ForceCommand $BASH --norc $own/7" \
    "Subsystem sftp berth-sftp" "SetEnv SHLVL=1" "$fixed_settings" >"$files/config"
) && exec 5<"$files/host_key" 6<"$files/authorized_keys" 7<"$files/session" 8<"$files/config"
written=$?
rm -rf -- "$files"
[ "$written" = 0 ] || give_up "cannot write in $files on $HOSTNAME" "see that TMPDIR has room"

[ -z "$any_key" ] || set -- -o "AuthorizedKeysCommand /bin/echo %t %k" \
  -o "AuthorizedKeysCommandUser $(id -un)"
env -i "$sshd" -i -e -f "$own/8" "$@"
exit 0
)x";

constexpr std::string_view kFixedServerSettings = R"(AuthenticationMethods publickey
PasswordAuthentication no
PermitUserRC no
PrintMotd no
StrictModes no
PidFile none
LogLevel ERROR)";

}  // namespace

std::string server_script(const Keys& keys, const ServerOptions& options) {
    const Environment values{{"host_key", keys.host_private_key()},
                             {"client_key", keys.client_public_key()},
                             {"any_key", options.accepts_any_key ? "yes" : ""},
                             {"on_host", std::string(kOnHostPrefix)},
                             {"session_ending", session_ending()},
                             {"fixed_settings", std::string(kFixedServerSettings)}};

    std::string script = formatted("set +eu\nunset {}\n", kServerScriptVariable);
    if (options.is_beside_slurm_script) script += kAdoptBatchVariables;
    script += kSaveVariables;
    for (const auto& [name, value] : values)
        script += formatted("{}={}\n", name, shell_quoted(value));
    return formatted("{}{}{}", script, kFindPrograms, kRunServer);
}

Strings server_command() {
    return {"bash", "--norc", "-c", formatted(R"(eval "${}")", kServerScriptVariable)};
}

}  // namespace berth::ssh

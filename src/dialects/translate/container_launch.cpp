#include "dialects/translate/container_launch.h"

#include "base/format.h"
#include "dialects/common/containers.h"
#include "dialects/translate/prologue.h"
#include "dialects/translate/srun_function.h"

namespace berth::translation {
namespace {

// Takes the words off the front one by one, and puts those that srun is to get back at the end. It
// reads names and mounts as pyxis_image() and apptainer_binds() do.
constexpr std::string_view kContainerSrun = R"x(srun() (
  left=$# image=''
  while [ "$left" -gt 0 ]; do
    option=$1 value='' count=1
    case $1 in
    --) shift; left=$((left - 1)); break ;;
    --*=*) option=${1%%=*} value=${1#*=} ;;
    <with-value>) [ "$left" = 1 ] || value=$2 count=2 ;;
    -*) ;;
    *) break ;;
    esac
    case $option in
    --container-image) case $value in
      /* | .* | *.sqsh | *.sif | *-archive:* | oras://* | library://*) image=$value ;;
      *) image=docker://$(printf %s "${value#docker://}" | sed 's,^[^#]*@\(.*#\),\1,; s,#,/,') ;;
      esac ;;
    --container-mounts) export APPTAINER_BIND="$(printf %s "$value" | awk -v RS=, -F: '{
      printf "%s%s%s%s", (NR > 1 ? "," : ""), $1, (NF > 1 ? ":" $2 : ""), ($3 ~ /(^|[+])ro($|[+])/ ? ":ro" : "") }')" ;;
    --container-workdir) export APPTAINER_PWD="$value" ;;
    --container-remap-root) export APPTAINER_FAKEROOT=1 ;;
    --container-writable) export APPTAINER_WRITABLE_TMPFS=1 ;;
    --no-container-mount-home) export APPTAINER_NO_HOME=1 ;;
    --container-env | --container-mount-home | --no-container-entrypoint | --no-container-remap-root) ;;
    --container-name) named=yes ;;
    *) set -- "$@" "$1"; [ "$count" = 1 ] || set -- "$@" "$2" ;;
    esac
    shift "$count"; left=$((left - count))
  done
  if [ -z "$image" ] && [ -n "${named-}" ]; then
    echo "srun: --container-name needs --container-image, since no container is kept" >&2; exit 1
  fi
  case $image in
  docker-archive:[!/]* | oci-archive:[!/]*) image=${image%%:*}:$PWD/${image#*:} ;;
  esac
  case $image in
  *-archive:* | *://*) <fetch> ;;
  esac
  [ -z "$image" ] || set -- "$@" <container> --nv "$image"
  while [ "$left" -gt 0 ]; do set -- "$@" "$1"; shift; left=$((left - 1)); done
  exec srun "$@"
)
)x";

Strings container_command_of(const Goal& goal) {
    return goal.container_command.empty() ? Strings{"apptainer", "exec"} : goal.container_command;
}

}  // namespace

// A script that the user takes away leaves the image to Apptainer, so that it stays short.
ContainerLaunch container_launch(const Program& program, const Goal& goal) {
    Strings words = container_command_of(goal);
    words.emplace_back("--nv");
    if (!goal.container_variables.empty()) {
        words.insert(words.begin(), goal.container_variables.begin(),
                     goal.container_variables.end());
        words.insert(words.begin(), "env");
    }
    const std::string command = shell_command(words);
    if (!goal.is_followed)
        return {.command = formatted("{} {}", command, shell_quoted(program.container))};

    std::string lines =
        formatted("{}={}\n", kContainerFileVariable, shell_quoted(program.container));
    const ImageFetch fetch{.image = program.container,
                           .pull = pull_command(goal.container_command),
                           .earlier_file = program.container_file};
    if (needs_fetching(fetch.image) && !fetch.pull.empty()) {
        lines = formatted("{}{}=$({}) || exit 127\n", fetch_image_function(),
                          kContainerFileVariable, fetch_image_call(fetch));
    }

    lines += formatted("export {} {}={}\n", kContainerFileVariable, kContainerCommandVariable,
                       shell_quoted(command));
    return {.preparation = lines,
            .command = formatted("{} \"${}\"", command, kContainerFileVariable)};
}

Strings apptainer_assignments(const Draft& draft) {
    Strings assignments;
    for (const std::string& item : draft.passed) {
        if (item.starts_with("APPTAINER_") && contains(item, "=")) assignments.push_back(item);
    }
    return assignments;
}

// Slurm's own --container takes only the folder of an OCI bundle, and Pyxis takes no SIF file.
bool scheduler_starts_container(const Draft& draft, const Draft& as_written, const Goal& goal) {
    const std::string& image = draft.spec.program.container;
    if (image != as_written.spec.program.container) return false;
    if (image.empty()) return true;
    if (apptainer_assignments(draft) != apptainer_assignments(as_written)) return false;
    if (!goal.is_followed) return true;

    if (image.ends_with(".sif")) return false;
    if (!as_written.settings.has_if_known("container-image")) return !needs_fetching(image);
    return goal.has_pyxis && (image.starts_with("docker://") || !needs_fetching(image));
}

Strings session_in_container(const Strings& words, const Draft& draft, Goal goal) {
    goal.container_variables = apptainer_assignments(draft);
    const ContainerLaunch launch = container_launch(draft.spec.program, goal);
    return {"sh", "-c",
            formatted("{}exec {} {}", launch.preparation, launch.command,
                      shell_command(words.empty() ? shell_in_image() : words))};
}

std::string srun_with_containers(std::string_view body, const Goal& goal) {
    if (!mentions(body, "srun") || !contains(body, "--container-image")) return {};

    const Strings pull = pull_command(goal.container_command);
    const std::string fetch =
        pull.empty()
            ? ":"
            : formatted(R"(image=$(fetch_image "$image" '' '' {}) || exit)", shell_command(pull));
    std::string text(kContainerSrun);
    text = replaced(text, "<with-value>", srun_options_with_value(body));
    text = replaced(text, "<container>", shell_command(container_command_of(goal)));
    text = replaced(text, "<fetch>", fetch);
    return formatted("# From berth: Pyxis's options of srun, through Apptainer.\n{}{}",
                     fetch_image_function(), text);
}

}  // namespace berth::translation

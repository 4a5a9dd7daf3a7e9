#include "dialects/common/containers.h"

#include <algorithm>

#include "base/format.h"
#include "base/paths.h"

namespace berth {
namespace {

// A file's name in the cache comes from the image's name, an archive's size and times, and the
// host's architecture. A fetch writes another file, and renames that once it is seen to be an
// image. So nobody ever reads half an image, even where the file system has no locks. The lock only
// saves the others from fetching it too. A lock may hold on one host only, so what a killed fetch
// has left on another host is removed only after a day.
constexpr std::string_view kFetchImageFunction = R"x(fetch_image() (
  image=$1 file=$2 again=$3
  shift 3
  stop() { printf 'berth: %s\n' "$2" >&2; exit "$1"; }
  is_image() { [ -f "$1" ] && [ "$(head -c 41 -- "$1" | tail -c 9 | tr -d '\0')" = SIF_MAGIC ]; }
  use_if_there() { if [ -z "$again" ] && is_image "$file"; then printf '%s\n' "$file"; exit 0; fi; }
  version() {
    case $image in docker-archive:* | oci-archive:*)
      archive=${image#*:}; TZ=UTC stat -Lc '%s %y %z' -- "${archive%%:*}" 2>/dev/null ;;
    esac
  }
  case $file in *-"$(uname -m)".sif) use_if_there ;; esac

  wanted=$(version) || stop 3 "the archive of $image is not there"
  cache=${BERTH_IMAGE_CACHE:-${APPTAINER_CACHEDIR:-${XDG_CACHE_HOME:-$HOME/.cache}}/berth-images}
  case $cache in /*) ;; *) stop 1 "the cache of images needs an absolute path, not $cache" ;; esac
  label=$(printf %s "${image##*/}" | tr -c A-Za-z0-9._- _ | cut -c 1-60)
  file=$cache/$label-$(printf %s "$image $wanted" | sha256sum | cut -c 1-16)-$(uname -m).sif
  use_if_there

  command -v "$1" >/dev/null || stop 3 "$1 is not installed on $(uname -n), so $image cannot be fetched"
  { (umask 077 && mkdir -p -- "$cache") && true >>"$file.lock"; } 2>/dev/null ||
    stop 3 "cannot write in $cache; set BERTH_IMAGE_CACHE to a folder with room for images"
  exec 9>>"$file.lock"
  partial=$file.$(uname -n)
  flock -n 9 2>/dev/null || [ $? != 1 ] || echo "berth: waiting for another fetch of $image" >&2
  if flock 9 2>/dev/null; then rm -f -- "$partial".*.partial; fi
  find "$cache" -maxdepth 1 -name '*.sif.*.partial' -mtime +0 -exec rm -f {} + 2>/dev/null
  use_if_there

  partial=$partial.$$.partial
  trap 'rm -f -- "$partial"' EXIT
  trap 'exit 130' HUP INT TERM
  echo "berth: fetching $image into $cache" >&2
  unset APPTAINER_BIND APPTAINER_PWD APPTAINER_FAKEROOT
  "$@" --disable-cache "$partial" "$image" </dev/null >&2 9>&- || stop 1 "cannot fetch $image"
  is_image "$partial" || stop 1 "$1 has reported success, but has made no image of $image"
  [ "$(version)" = "$wanted" ] || stop 1 "the archive of $image changed while it was read"
  mv -f -- "$partial" "$file" && printf '%s\n' "$file"
)
)x";

bool is_image_archive(std::string_view image) {
    return image.starts_with("docker-archive:") || image.starts_with("oci-archive:");
}

}  // namespace

std::string container_image(std::string_view text, const std::string& folder) {
    if (is_image_archive(text)) {
        const auto [kind, rest, found] = cut(text, ':');
        const std::string_view path = rest.starts_with("//") ? rest.substr(2) : rest;
        return formatted("{}:{}", kind, resolve_path(folder, path));
    }
    if (text.empty() || (is_letter(text.front()) && contains(text, "://")))
        return std::string(text);
    return resolve_path(folder, text);
}

std::string pyxis_image(std::string_view text, const std::string& folder) {
    const bool is_file = text.starts_with('/') || text.starts_with('.') ||
                         text.ends_with(".sqsh") || text.ends_with(".sif");
    if (text.empty() || is_file || is_image_archive(text)) return container_image(text, folder);

    std::string name = replaced(text, "docker://", "");
    if (contains(name, "://")) return name;
    const auto [registry, image, has_registry] = cut(name, '#');
    if (!has_registry) return "docker://" + name;
    return formatted("docker://{}/{}", registry.substr(registry.find('@') + 1), image);
}

// Of a mount's flags, Apptainer knows only "ro".
std::string apptainer_binds(const Strings& mounts) {
    Strings binds;
    for (const std::string& mount : mounts) {
        Strings parts = items(mount, ":");
        const bool is_read_only = parts.size() > 2 && is_among("ro", items(parts[2], "+"));
        parts.resize(std::min<std::size_t>(parts.size(), 2));
        if (is_read_only) parts.emplace_back("ro");
        binds.push_back(join(parts, ":"));
    }
    return join(binds, ",");
}

// A tag may follow an archive's path.
std::string image_source_file(std::string_view image) {
    if (is_image_archive(image)) return std::string(cut(cut(image, ':').after, ':').before);
    return std::string(image.starts_with('/') ? image : "");
}

bool needs_fetching(std::string_view image) {
    return is_image_archive(image) || image.starts_with("docker://") ||
           image.starts_with("oras://") || image.starts_with("library://");
}

Strings pull_command(const Strings& container_command) {
    if (container_command.empty()) return {"apptainer", "pull"};
    const auto exec = std::ranges::find(container_command, "exec");
    if (exec == container_command.end() || exec == container_command.begin()) return {};

    Strings words(container_command.begin(), exec);
    words.emplace_back("pull");
    return words;
}

std::string_view fetch_image_function() { return kFetchImageFunction; }

std::string fetch_image_call(const ImageFetch& fetch) {
    return formatted("fetch_image {} {}",
                     shell_command({fetch.image, fetch.earlier_file, fetch.again ? "again" : ""}),
                     shell_command(fetch.pull));
}

Strings shell_in_image() {
    return {"/bin/sh", "-c", R"sh(exec "$(command -v bash || echo sh)" "$@")sh", "sh"};
}

}  // namespace berth

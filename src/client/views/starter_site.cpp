#include "client/views/starter_site.h"

#include "base/format.h"
#include "client/remote/import.h"

namespace berth::views {
namespace {

constexpr std::string_view kRest = R"(
[[queues]]
name = "main"
default = true
# max_time = "2d"
# default_time = "4h"
# allow = ["@lab"]

# A rule notes, advises, holds a job for `berth approve`, or refuses it.
# [[rules]]
# name = "large-array"
# max_array_size = 100
# action = "hold"
# reason = "A large array keeps everyone else waiting."
# fix = "try a few tasks first"

# [[rules]]
# name = "forgotten-shell"
# when = "interactive and gpus > 0"
# max_time = "8h"
# reason = "An idle shell holds its GPUs."

# A job whose GPUs have been idle for half an hour is only reported, unless this is "warn" or "end".
# [idle]
# action = "end"

# `berth quota` measures these. A folder with {user} in its path is made on first use.
# [[storage]]
# name = "scratch"
# path = "/scratch/{user}"
# quota = "500G"
# link = "~/scratch"

# Variables for every job, unless its owner sets them.
# [environment]
# HF_HOME = "{scratch}/cache/huggingface"
# TORCH_CUDA_ARCH_LIST = "{gpu_capability}"
)";

}  // namespace

std::string starter_site(const SiteView& view) {
    const Node& node = view.nodes.at(0);
    const Hardware& hardware = node.hardware;
    std::string text = formatted(
        "# Run this with `berth up --site FILE`, and read it as users will with `berth site guide "
        "FILE`.\n"
        "# reference/site-file.md in berth's manual describes every key.\n"
        "name = {}\n# ask = \"the person who runs this machine\"\n\n"
        "[[nodes]]\nnames = {}\n# Lower these to keep some back for other work.\ncpus = {}\nmemory "
        "= \"{}M\"\n",
        remote::toml_string(node.name), remote::toml_string(node.name), hardware.cpus,
        hardware.memory);
    if (!hardware.gpus.empty()) {
        const Gpu& gpu = hardware.gpus.front();
        text += formatted(
            "gpus = {{ model = {}, count = {}, memory = \"{}M\"{} }}\n",
            remote::toml_string(gpu.model), hardware.gpus.size(), gpu.memory,
            gpu.capability > 0 ? formatted(", capability = \"sm_{}\"", gpu.capability) : "");
    }
    text += formatted(
        "# These let `berth check` judge a job on any other machine.\narchitecture = {}\nos = "
        "{}\nglibc = {}\n",
        remote::toml_string(hardware.architecture), remote::toml_string(hardware.os),
        remote::toml_string(hardware.glibc));
    if (hardware.cpu_level > 0) text += formatted("cpu_level = {}\n", hardware.cpu_level);
    return text + "# modules = [\"/apps/modules/all\"]\n" + std::string(kRest);
}

}  // namespace berth::views

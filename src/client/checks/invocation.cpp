#include "client/checks/invocation.h"

#include <algorithm>
#include <array>

#include "base/paths.h"
#include "client/checks/commands.h"

namespace berth::checks {
namespace {

// Each list has a blank before and after each name.
struct Wrapper {
    std::string_view names;
    std::string_view subcommands;  // one must follow the name
    std::string_view valued;       // the options that take a value
    std::string_view flags;        // or, where those are fewer, the ones that take none
    std::string_view folder;       // the options that name where it runs
    std::size_t operands = 0;      // before the command
};

constexpr auto kWrappers = std::to_array<Wrapper>({
    {.names = " time ", .valued = " -f -o --format --output "},
    {.names = " exec command nohup setsid ", .valued = " -a "},
    {.names = " env ", .valued = " -u --unset -C --chdir ", .folder = " -C --chdir "},
    {.names = " timeout ", .valued = " -k -s --kill-after --signal ", .operands = 1},
    {.names = " nice ionice stdbuf ", .valued = " -n -c -i -o -e "},
    {.names = " taskset ", .operands = 1},
    {.names = " numactl ", .flags = " -l --localalloc -a --all "},
    {.names = " pbsdsh ", .valued = " -n -c -h "},
    {.names = " srun ",
     .flags = " -l -u -v -O -s -K -k -Q -E -X -Z -H -I --label --unbuffered --verbose --exclusive "
              "--exact --overlap --overcommit --oversubscribe --pty --kill-on-bad-exit --no-kill "
              "--quiet --preserve-env --contiguous --multi-prog --spread-job --use-min-nodes "
              "--whole --x11 --async --parsable --bcast --send-libs --external-launcher "
              "--interactive --quit-on-interrupt --disable-status --wait-for-children "
              "--oom-kill-step --immediate --hold --nice --test-only ",
     .folder = " -D --chdir "},
    {.names = " mpirun mpiexec mpiexec.hydra ",
     .flags = " -v -q -l -verbose --verbose --quiet --oversubscribe -oversubscribe --tag-output "
              "--allow-run-as-root --report-bindings -report-bindings --display-map --pernode "
              "--use-hwthread-cpus --timestamp-output --display-allocation --nooversubscribe "
              "-genvall -envall -prepend-rank -print-rank-map --bind-to-core --bynode -pernode ",
     .folder = " -wdir --wdir -wd --wd "},
    {.names = " apptainer singularity ",
     .subcommands = " exec run shell ",
     .valued = " -B --bind --env --env-file -H --home --pwd --cwd -W --workdir -o --overlay -S "
               "--scratch --mount --no-mount --app --network --hostname --security ",
     .operands = 1},
    {.names = " conda mamba micromamba ",
     .subcommands = " run ",
     .valued = " -n --name -p --prefix --cwd -r --root-prefix ",
     .folder = " --cwd "},
    {.names = " uv pixi poetry ",
     .subcommands = " run ",
     .valued = " --with --with-requirements -p --python --project --directory --extra --group "
               "--env-file --package --index -e --environment --manifest-path ",
     .folder = " --directory "},
});

// How many of the following words are the option's values.
std::size_t values_of(const std::string& option, const Wrapper& wrapper) {
    if (wrapper.flags.empty()) return is_listed(option, wrapper.valued) ? 1 : 0;
    if (contains(option, "=") || is_listed(option, wrapper.flags)) return 0;
    if (contains(wrapper.names, "mpirun"))
        return is_listed(option, " -mca --mca -gmca --gmca --prtemca -genv -env ") ? 2 : 1;
    // As in -n4.
    return option.size() > 2 && option[1] != '-' ? 0 : 1;
}

// How many of the words are the wrapper's own; 0 if they do not start with it.
std::size_t length_of(const Wrapper& wrapper, const Strings& words) {
    bool needs_subcommand = !wrapper.subcommands.empty();
    std::size_t at = 1;
    for (; at < words.size(); ++at) {
        const std::string& word = words[at];
        if (word == "--") {
            ++at;
            break;
        }
        if (word == "-m" && contains(wrapper.names, " uv ")) break;
        if (word.starts_with('-')) {
            at += values_of(word, wrapper);
        } else if (needs_subcommand) {
            if (!is_listed(word, wrapper.subcommands)) return 0;
            needs_subcommand = false;
        } else if (assigned_name(word).empty()) {
            break;
        }
    }
    return needs_subcommand ? 0 : at + wrapper.operands;
}

void take_settings(const Wrapper& wrapper, const Strings& own, Invocation& call) {
    const std::string name = base_name(own[0]);
    Strings settings = name == "env" ? own : Strings{};
    for (const auto& value : option_values(own, {"-x", "--env", "--export"}))
        std::ranges::copy(name == "srun" ? items(value) : Strings{value},
                          std::back_inserter(settings));
    for (const auto& setting : settings) {
        if (const std::string variable(assigned_name(setting)); !variable.empty())
            call.assigned[variable] = cut(setting, '=').after;
    }

    if (name == "env" && is_among("-i", own)) call.assigned.insert({"PATH", {kUnknown}});
    for (const auto& folder : option_values(own, items(wrapper.folder, " ")))
        call.assigned["PWD"] = folder;
    if (name == "srun" && std::ranges::any_of(own, [](const std::string& word) {
            return word.starts_with("-D") && word.size() > 2;
        }))
        call.assigned["PWD"] = {kUnknown};

    if (!call.image.empty()) return;
    for (const auto& image : option_values(own, {"--container", "--container-image"}))
        call.image = image;
    if (contains(wrapper.names, "apptainer")) call.image = own.back();
}

bool take_off_wrapper(Invocation& call) {
    Strings& words = call.words;
    const std::string name = base_name(words[0]);
    // "command -v" only looks.
    if (name == "command" && words.size() > 1 && words[1].starts_with('-')) return false;
    const auto* const wrapper = std::ranges::find_if(
        kWrappers, [&](const Wrapper& one) { return is_listed(name, one.names); });
    const std::size_t length = wrapper == kWrappers.end() ? 0 : length_of(*wrapper, words);
    if (length == 0 || length > words.size()) return false;

    const auto end = words.begin() + static_cast<std::ptrdiff_t>(length);
    Strings own(words.begin(), end);
    take_settings(*wrapper, own, call);
    if (end == words.end()) return false;
    words.erase(words.begin(), end);
    if (name == "uv" && (words[0].ends_with(".py") || words[0] == "-m"))
        words.insert(words.begin(), "python");
    call.wrappers.push_back(std::move(own));
    return true;
}

}  // namespace

Strings Invocation::module_words() const {
    if (!is({"module", "ml"}) || !image.empty()) return {};
    Strings plain;
    std::copy_if(words.begin() + 1, words.end(), std::back_inserter(plain),
                 [](const std::string& word) { return !word.starts_with('-'); });
    if (plain.empty()) return {};
    const bool has_verb = is_listed(
        plain[0],
        " add load use unuse purge reset restore r unload rm del delete remove erase swap sw "
        "switch list li avail av available spider show display try-load try-add load-any whatis "
        "help save s savelist sl describe mcc disable update refresh reload is-avail is-loaded "
        "overview ov keyword key apropos search category cat tablelist ");
    if (name == "ml" && !has_verb) plain.insert(plain.begin(), "load");
    if (plain[0] == "add") plain[0] = "load";
    if (is_listed(plain[0], " swap sw switch ") && plain.size() > 1) return {"load", plain.back()};
    return plain;
}

void take_off_wrappers(Invocation& call) {
    constexpr std::size_t kMostWrappers = 8;
    if (call.words.empty()) return;
    for (bool found = true; found && call.wrappers.size() < kMostWrappers;)
        found = take_off_wrapper(call);
    call.name = base_name(call.words[0]);
}

Strings innermost_words(const ShellCommand& command) {
    Invocation call;
    for (const std::string& word : command.words) {
        if (!call.words.empty() || assigned_name(word).empty())
            call.words.emplace_back(trim(word, "\"'"));
    }
    take_off_wrappers(call);
    return std::move(call.words);
}

}  // namespace berth::checks

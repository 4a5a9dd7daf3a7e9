#include "dialects/native/own_lines.h"

#include <algorithm>
#include <set>

#include "base/encoding.h"
#include "base/format.h"
#include "base/suggest.h"
#include "dialects/common/embedded_text.h"
#include "dialects/common/revision.h"
#include "dialects/common/words.h"
#include "dialects/native/features.h"
#include "dialects/native/native.h"

namespace berth::native {
namespace {

constexpr std::string_view kOwnLineMark = "# berth:";

const Grammar& own_line_grammar() {
    static const Grammar kGrammar{.command = "berth submit", .options = job_options()};
    return kGrammar;
}

// Such a line is most likely meant to do something. "ignore" and "any-architecture" are read where
// they take effect.
void warn_of_other_name(const std::string& name, Place place, Draft& draft) {
    if (name == "any-architecture") return;
    Strings features;
    for (const Option& option : job_options()) {
        if (is_feature(option.name)) features.emplace_back(option.name);
    }

    const std::string message = formatted("'# berth: {}' does nothing", printable(name));
    if (own_line_grammar().find(name) != nullptr) {
        draft.warn(RuleId::unknown_name, place, message,
                   formatted("use the scheduler's directive, or give --{} to berth submit", name));
    } else if (const std::string meant = nearest(name, features); !meant.empty()) {
        draft.warn(RuleId::unknown_name, place, message, formatted("did you mean '{}'?", meant));
    }
}

// "#berth: retry 3" or "#BERTH --retry 3".
void warn_of_other_mark(std::string_view line, Place place, Draft& draft) {
    constexpr std::string_view kName = "berth";
    constexpr std::size_t kEnough = 80;
    if (!trim(line).starts_with('#')) return;
    const std::string text = lower(trim(line.substr(0, kEnough), "# \t"));
    if (!text.starts_with(kName) || trim(line).starts_with("##")) return;

    const Strings words = items(text.substr(kName.size()), " \t:=");
    if (words.empty() || !is_feature(trim(words[0], "-"))) return;
    draft.warn(RuleId::skipped_directive, place, "this line is only a comment",
               "start it with exactly '# berth:'");
}

// In any case, since a near miss of the mark gets a warning.
bool mentions_berth(std::string_view text) {
    constexpr std::string_view kName = "berth";
    const auto is_same = [](char given, char small) {
        return given == small || given == small - 'a' + 'A';
    };
    return !std::ranges::search(text, kName, is_same).empty();
}

std::vector<Word> words_from(std::string_view line, int number, std::size_t start) {
    WordCutter cutter(false);
    cutter.feed(line, number, start);
    return cutter.finish();
}

// The form NAME [VALUE], where the value starts at the byte `start`.
void add_named_value(const Option& option, std::string_view line, int number, std::size_t start,
                     Settings& settings) {
    const std::vector<Word> words = words_from(line, number, start);
    if (option.value == "COMMAND" && words.size() > 1) {
        settings.add(option.name, std::string(trim(line.substr(start))), {number});
        return;
    }

    if (words.size() > (option.takes_value() ? 1 : 0) || (words.empty() && option.needs_value())) {
        fail(Code::bad_value,
             formatted("{} takes {} value, on a line of its own", option.name,
                       option.takes_value() ? "one" : "no"),
             formatted("write it like '# berth: {}'",
                       trim(formatted("{} {}", option.name, option.value))));
    }
    settings.add(option.name, words.empty() ? "" : words[0].text, {number});
}

void add_own_line(std::string_view line, int number, Settings& settings, Draft& draft) {
    const std::size_t start = line.find(kOwnLineMark) + kOwnLineMark.size();
    const std::string_view text = trim(line.substr(start));
    const std::string_view first = text.substr(0, text.find_first_of(" \t=#"));
    std::string name(trim(plain_punctuation(first), "- "));
    std::ranges::replace(name, '_', '-');
    if (!is_feature(name)) {
        warn_of_other_name(name, {number}, draft);
        return;
    }

    // These two were released with any # as the start of a comment.
    if (name == "gpu-share" || name == "if-hung") line = line.substr(0, line.find('#', start));
    if (first == "--" + name) {
        parse_directive(words_from(line, number, start), settings);
        return;
    }
    const std::size_t name_end = line.find(first, start) + first.size();
    const std::size_t value = std::min(line.find_first_not_of(" \t=", name_end), line.size());
    add_named_value(*own_line_grammar().find(name), line, number, value, settings);
}

// Unlike the option, a line in the script does not override that script's own directives.
void apply_gpu_share_line(const Settings& settings, Draft& draft) {
    const auto share = settings.read("gpu-share", parse_gpu_share);
    if (!share) return;

    Resources& resources = draft.spec.resources;
    const bool is_exclusive = resources.exclusive;
    resources = resized(resources, {.gpu_share = share});
    resources.exclusive = is_exclusive;
    draft.blame[Code::short_of_gpus] = settings.place("gpu-share");
    std::erase_if(draft.findings, [](const Finding& one) { return has_rule(one, RuleId::no_gpu); });
}

}  // namespace

void read_own_lines(const Script& script, Draft& draft) {
    if (!script.command.empty() || !mentions_berth(script.text)) return;

    const std::set<int> embedded = embedded_lines(script.text);
    Settings settings(own_line_grammar());
    int number = 0;
    try {
        for (const std::string_view line : split(cut(script.text, '\0').before, "\n")) {
            ++number;
            if (embedded.contains(number)) continue;
            if (trim(line).starts_with(kOwnLineMark)) {
                add_own_line(line, number, settings, draft);
            } else {
                warn_of_other_mark(line, {number}, draft);
            }
        }

        number = 0;
        for (const Setting& setting : settings.all()) {
            const std::string name(setting.option->name);
            if (!is_feature(name)) warn_of_other_name(name, setting.place, draft);
        }
        apply_gpu_share_line(settings, draft);
        apply_features(settings, draft);
    } catch (const Failure& failure) {
        if (failure.error().place.line == 0) failure.error().place = {number};
        locate(failure.error(), script.label(), script.text);
        throw;
    }
}

}  // namespace berth::native

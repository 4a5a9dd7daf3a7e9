#include "dialects/common/draft.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/format.h"
#include "base/paths.h"
#include "base/suggest.h"

namespace berth {
namespace {

constexpr std::size_t kMostFindings = 100;

void add_finding(Findings& findings, Finding finding) {
    const auto same = [&](const Finding& other) {
        return other.line == finding.line && other.message == finding.message;
    };
    if (findings.size() < kMostFindings && std::ranges::none_of(findings, same)) {
        findings.push_back(std::move(finding));
    }
}

}  // namespace

Script Script::from_bytes(std::string path, std::string_view bytes) {
    Script script{.path = std::move(path)};
    script.text = decode_text(bytes, script.label());

    if (trim(script.text, " \t\n").empty()) {
        fail({.code = Code::empty_script,
              .message = "the script is empty",
              .fix = "give a script that has at least one command",
              .file = script.label()});
    }
    // A script may carry an archive after its last command, so only the start must be text.
    if (script.text.find('\0') != std::string::npos && !script.text.starts_with('#')) {
        fail({.code = Code::not_a_script,
              .message = "this is a program or a binary file, not a script",
              .fix = "save it as plain text, or run a program with: berth run -- PROGRAM",
              .file = script.label()});
    }
    if (!script.text.ends_with('\n') && script.text.find('\0') == std::string::npos) {
        script.text += '\n';
    }
    return script;
}

Script Script::from_shell_line(const std::string& line) {
    return {.text = formatted("#!/bin/sh\n{}\n", line), .command = line};
}

Script Script::from_words(const Strings& words) {
    return {
        .text = "#!/bin/sh\nexec \"$@\"\n", .command = shell_command(words), .arguments = words};
}

void Draft::blame_on(Code refusal, std::initializer_list<std::string_view> options) {
    if (const Setting* setting = settings.last_of(options)) blame[refusal] = setting->place;
}

std::optional<Place> Draft::place_of(Code refusal, const std::string& subject) const {
    if (is_about_countable(refusal) && named_places.contains(subject))
        return named_places.at(subject);
    return blame.contains(refusal) ? std::optional(blame.at(refusal)) : std::nullopt;
}

void Draft::point_at_cause(Error& error, const Script& script) const {
    const auto place =
        place_of(error.code == Code::site_rule ? error.cause : error.code, error.subject);
    if (!place) return;
    error.place = *place;
    locate(error, script.label(), script.text);
}

void Draft::point_at_causes(Findings& of_cluster) const {
    for (Finding& finding : of_cluster) {
        if (finding.line == 0)
            finding.line = place_of(finding.cause, std::string(trim(finding.subject, "'")))
                               .value_or(Place{})
                               .line;
    }
}

void Draft::note(RuleId rule, Place place, std::string message, std::string fix) {
    add_finding(findings, {.rule = rule_name(rule),
                           .severity = Severity::note,
                           .line = place.line,
                           .message = std::move(message),
                           .fix = std::move(fix)});
}

void Draft::warn(RuleId rule, Place place, std::string message, std::string fix) {
    add_finding(findings, {.rule = rule_name(rule),
                           .severity = Severity::warning,
                           .line = place.line,
                           .message = std::move(message),
                           .fix = std::move(fix)});
}

void Draft::note_about(RuleId rule, Place place, std::string subject, std::string message) {
    add_finding(findings, {.rule = rule_name(rule),
                           .line = place.line,
                           .message = std::move(message),
                           .subject = std::move(subject)});
}

void Draft::note_no_effect(std::string_view what, Place place) {
    note_about(RuleId::no_effect, place, std::string(what),
               formatted("{} has no effect here", what));
}

void Draft::note_unsupported(std::string_view what, Place place, std::string instead) {
    // The limit on findings must not let such a job through.
    if (findings.size() >= kMostFindings) findings.pop_back();
    add_finding(findings, {.rule = rule_name(RuleId::no_effect),
                           .severity = Severity::error,
                           .line = place.line,
                           .message = formatted("{} is not supported here", what),
                           .fix = std::move(instead),
                           .subject = std::string(what)});
}

void Draft::skip_checks_of_files() {
    for (const RuleId rule : {RuleId::missing_file, RuleId::wrong_folder}) {
        if (!is_among(rule_name(rule), spec.silenced)) spec.silenced.push_back(rule_name(rule));
    }
}

void Draft::note_up_to_site(RuleId rule, Place place, std::string message) {
    add_finding(findings, {.rule = rule_name(rule),
                           .line = place.line,
                           .message = std::move(message),
                           .cause = Code::bad_resource});
}

bool is_up_to_site(const Finding& finding) { return finding.cause == Code::bad_resource; }

void Draft::name_resource(NamedResources& list, NamedResource resource, Place place) {
    named_places[resource.name] = place;
    // For a finding that has lost its subject.
    if (!is_license(resource))
        blame[is_scratch(resource) ? Code::short_of_scratch : Code::bad_resource] = place;
    if (may_be_license(resource)) blame[Code::bad_license] = place;

    note_up_to_site(
        RuleId::site_resource, place,
        formatted("the {} {} counts only where the site declares it",
                  is_license(resource) ? "licence" : "resource", in_quotes(resource.name)));
    list.push_back(std::move(resource));
}

void refuse_misspelt_resource(std::string_view name, const Strings& known) {
    // Short names are too often one letter apart by design: mem, pmem, tmem.
    const std::string meant = nearest(name, known);
    if (!meant.empty() &&
        edit_distance(name, meant) <= (name.size() + meant.size() >= 9 ? 1U : 0U)) {
        fail(Code::bad_value, formatted("there is no resource {}", in_quotes(name)),
             formatted("did you mean '{}'?", meant));
    }
}

std::string read_named_file(const std::string& path, const Origin& origin) {
    if (!origin.read_file) {
        fail(Code::unsupported, formatted("the file {} cannot be read here", in_quotes(path)),
             "put what it holds in the script");
    }
    return origin.read_file(path);
}

void set_array(JobSpec& spec, std::string_view text) {
    const auto [indices, limit, has_limit] = cut(text, '%');
    spec.array = IndexSet::parse(indices);
    spec.array_limit = has_limit ? parse_count(limit) : 0;
}

}  // namespace berth

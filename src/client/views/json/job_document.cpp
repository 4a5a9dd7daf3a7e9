#include "client/views/job_document.h"

#include <nlohmann/json.hpp>

#include "base/format.h"
#include "base/suggest.h"
#include "dialects/native/native.h"

namespace berth::json {
namespace {

// Unlike Json, it sorts an object's keys.
using Document = nlohmann::json;

[[noreturn]] void refuse_type(std::string_view key, std::string_view wanted) {
    fail(Code::bad_value, formatted("{} is not {}", in_quotes(key), wanted),
         "/api/v1/openapi.json describes a job");
}

Document parse_document(std::string_view text) {
    constexpr int kDeepest = 4;
    const auto limit_depth = [](int depth, Document::parse_event_t, Document&) {
        if (depth > kDeepest) refuse_type("the body", "a job: it nests too deeply");
        return true;
    };
    Document document = Document::parse(text, limit_depth, false);
    if (document.is_object()) return document;
    fail(Code::bad_value, "the body is not a JSON object",
         R"(send one such as {"command": ["python", "train.py"], "options": {"gpus": 1}})");
}

std::string text_in(const Document& value, std::string_view key) {
    if (!value.is_string() || contains(value.get_ref<const std::string&>(), {"\0", 1}))
        refuse_type(key, "text");
    return value.get<std::string>();
}

Strings words_in(const Document& value, std::string_view key) {
    if (!value.is_array()) refuse_type(key, "a list of texts");
    Strings words;
    for (const Document& word : value) words.push_back(text_in(word, key));
    return words;
}

Script script_in(const Document& job) {
    if (job.contains("script") == job.contains("command"))
        fail(Code::bad_value, "a job needs either a script or a command",
             R"(give "script" the script's text, or "command" a list of words)");

    const Strings arguments = words_in(job.value("arguments", Document::array()), "arguments");
    if (job.contains("script")) {
        Script script = Script::from_bytes({}, text_in(job["script"], "script"));
        script.arguments = arguments;
        return script;
    }

    Strings words = words_in(job["command"], "command");
    if (words.empty()) refuse_type("command", "a list of one or more words");
    words.insert(words.end(), arguments.begin(), arguments.end());
    return Script::from_words(words);
}

void add_option(const Option& option, const Document& value, Settings& settings) {
    if (value.is_null() || value == false) return;
    if (value == true) {
        if (option.needs_value()) refuse_type(option.name, "text or a number");
        settings.add(option.name, "");
    } else if (!option.takes_value()) {
        refuse_type(option.name, "true or false");
    } else {
        settings.add(option.name, value.is_number() ? value.dump() : text_in(value, option.name));
    }
}

// Of an option that is given twice, the last would win.
Settings joined_if_a_list(const Option& option, const Settings& given) {
    if (given.all().size() < 2 || !is_among(option.name, {"array", "after", "queue"})) return given;
    Settings joined(given.grammar());
    joined.add(option.name, join(given.list(option.name), ","));
    return joined;
}

Settings options_in(const Document& options) {
    static const Grammar kGrammar{.command = "berth submit", .options = native::job_options()};
    if (!options.is_object()) refuse_type("options", "an object");
    Strings names;
    for (const Option& option : native::job_options()) names.emplace_back(option.name);

    Settings settings(kGrammar);
    for (const auto& entry : options.items()) {
        const std::string name = replaced(entry.key(), "_", "-");
        require_one_of(name, names, "an option of a job");
        const Document& value = entry.value();
        const Option& option = *kGrammar.find(name);
        Settings given(kGrammar);
        for (const Document& one : value.is_array() ? value : Document::array({value}))
            add_option(option, one, given);
        settings.override_with(joined_if_a_list(option, given));
    }
    return settings;
}

Environment variables_in(const Document& variables) {
    if (!variables.is_object()) refuse_type("environment", "an object");
    Environment environment;
    for (const auto& entry : variables.items()) {
        const std::string& name = entry.key();
        if (name.empty() || name.find_first_of(std::string_view("=\0", 2)) != std::string::npos)
            refuse_type(name, "a variable's name");
        environment[name] = text_in(entry.value(), name);
    }
    return environment;
}

}  // namespace

JobDocument read_job_document(std::string_view text) {
    const Document job = parse_document(text);
    for (const auto& entry : job.items()) {
        require_one_of(entry.key(),
                       {"script", "command", "arguments", "options", "folder", "environment"},
                       "a key of a job");
    }
    return {.script = script_in(job),
            .options = options_in(job.value("options", Document::object())),
            .folder = text_in(job.value("folder", Document("")), "folder"),
            .environment = variables_in(job.value("environment", Document::object())),
            .fingerprint = formatted("{:016x}", stable_hash(job.dump()))};
}

}  // namespace berth::json

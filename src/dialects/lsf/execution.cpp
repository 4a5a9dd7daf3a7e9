// bsub's options for what happens on the node: limits, file copies, the commands before and after
// the job, and the exit codes that requeue it.
#include <algorithm>
#include <set>

#include "base/format.h"
#include "base/paths.h"
#include "dialects/common/limits.h"
#include "dialects/lsf/lsf.h"

namespace berth::lsf {
namespace {

Limits read_limits(const Settings& settings, const Origin& origin) {
    Limits limits;
    ProcessLimits& each = limits.each_process;
    if (settings.has("ul")) each = finite_among(origin.limits);

    const SizeUnit unit = origin.lsf.unit.value_or(SizeUnit::kib);
    const auto read_size = [&](const char* option, SizeUnit bare,
                               std::optional<std::int64_t>& limit) {
        const auto bytes =
            settings.read(option, [&](std::string_view text) { return parse_bytes(text, bare); });
        if (bytes) limit = bytes;
    };
    read_size("C", unit, each.core_bytes);
    read_size("D", unit, each.data_bytes);
    read_size("S", unit, each.stack_bytes);
    read_size("F", SizeUnit::kib, each.file_bytes);  // the site's unit does not apply to files

    limits.cpu_time = settings.read("c", parse_minutes).value_or(Seconds{0});
    if (limits.cpu_time > Seconds{0}) each.cpu_seconds = limits.cpu_time.count();
    limits.virtual_memory =
        settings.read("v", [&](std::string_view text) { return parse_size(text, unit); })
            .value_or(0);
    limits.processes = settings.read("p", parse_positive).value_or(0);
    limits.threads = settings.read("T", parse_positive).value_or(0);
    return limits;
}

// "LOCAL OP [REMOTE]". The local file is the stored one, and the remote file is the job's.
void read_copy(std::string_view text, Staging& staging) {
    using Direction = FileTransfer::Direction;
    const Strings words = items(text, " \t");
    if (words.size() < 2 || words.size() > 3 || !is_among(words[1], {">", "<", "<<", "><", "<>"})) {
        fail(Code::bad_value,
             in_quotes(text) + " is not a file, an operator and perhaps another file",
             R"(write it like -f "data.in > input" or -f "result < output", with the blanks)");
    }

    const auto add = [&](Direction direction) {
        staging.transfers.push_back({.direction = direction,
                                     .job_path = words.size() == 3 ? words[2] : words[0],
                                     .storage_path = words[0]});
    };
    if (contains(words[1], ">")) add(Direction::in);
    if (contains(words[1], "<")) add(words[1] == "<<" ? Direction::append : Direction::out);
}

// "1 2", or "all ~1 ~2". EXCLUDE(3) also asks for another host, which is only a hint here.
std::vector<int> parse_requeue_codes(std::string_view text) {
    constexpr int kHighestCode = 255;
    std::set<int> codes;
    std::set<int> excepted;
    for (const auto& word : items(replaced(lower(text), "exclude", ""), " \t()")) {
        if (word == "all") {
            for (int code = 1; code <= kHighestCode; ++code) codes.insert(code);
        } else {
            const auto code = static_cast<int>(parse_number(trim(word, "~"), 0, kHighestCode));
            (word.starts_with('~') ? excepted : codes).insert(code);
        }
    }

    std::vector<int> wanted;
    std::ranges::set_difference(codes, excepted, std::back_inserter(wanted));
    return wanted;
}

void note_what_is_lacking(Draft& draft) {
    const Settings& settings = draft.settings;
    // "FOLDER [init=MINUTES] [MINUTES] [method=NAME]"
    const Strings checkpoint = settings.list("k", " ");
    const auto is_period = [](const std::string& word) {
        return all_digits(word) || word.starts_with("init=");
    };
    if (!checkpoint.empty() && std::any_of(checkpoint.begin() + 1, checkpoint.end(), is_period)) {
        draft.note_unsupported("checkpointing at intervals (-k)", settings.place("k"),
                               "have the program save its own state, and leave -k out");
    }
}

}  // namespace

void read_execution(const Origin& origin, Draft& draft) {
    const Settings& settings = draft.settings;
    JobSpec& spec = draft.spec;
    spec.limits = read_limits(settings, origin);
    spec.requeue_codes = settings.read("Q", parse_requeue_codes).value_or(std::vector<int>{});

    Staging& staging = spec.staging;
    staging.pre_command = settings.text("E").value_or("");
    staging.post_command = settings.text("Ep").value_or("");
    settings.each(
        "f", [&](std::string_view, const Setting& setting) { read_copy(setting.value, staging); });
    if (const auto folder = settings.text("outdir")) {
        staging.output_folder = folder->starts_with("%H") ? origin.home + folder->substr(2)
                                                          : resolve_path(origin.folder, *folder);
    }
    if (settings.last_of({"E", "f", "outdir"}) != nullptr) draft.skip_checks_of_files();
    note_what_is_lacking(draft);
}

}  // namespace berth::lsf

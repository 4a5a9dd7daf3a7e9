#include "config/site/includes.h"

#include <fnmatch.h>

#include "base/encoding.h"
#include "base/format.h"
#include "base/paths.h"
#include "config/site/section.h"
#include "os/files.h"

namespace berth {
namespace {

constexpr std::string_view kIncludesFollow = "# berth: the included files follow";
constexpr std::string_view kIncludedFile = "# berth: included ";

std::optional<Strings> patterns_in(const std::string& text, const std::string& path) {
    try {
        const toml::table root = parse_toml(text);
        return Section(root, "the site", keys_of(root)).list("include");
    } catch (const Failure& failure) {
        failure.error().file = path;
        locate(failure.error(), path, text);
        throw;
    }
}

// A folder may be empty, but a folder or a file that is not there is a mistake.
Strings files_matching(const std::string& pattern, const std::string& including) {
    const std::string path = resolve_path(parent_of(including), pattern);
    const std::string name = base_name(path);
    const bool has_wildcards = name.find_first_of("*?[") != std::string::npos;
    if (has_wildcards ? !is_folder(parent_of(path)) : !is_regular_file(path)) {
        fail({.code = Code::bad_site,
              .message = formatted("the site includes {}, which is not there", in_quotes(path)),
              .fix = R"(name a file, or files in one folder, as in include = ["projects/*.toml"])",
              .file = including});
    }
    if (!has_wildcards) return {path};

    Strings files;
    for (const std::string& entry : list_folder(parent_of(path))) {
        if (fnmatch(name.c_str(), entry.c_str(), FNM_PERIOD) == 0)
            files.push_back(resolve_path(parent_of(path), entry));
    }
    return files;
}

// A key before the file's first table would join the last table of the file before it.
std::string included_text(const std::string& path) {
    const std::string text = decode_text(read_file(path), path);
    int number = 0;
    for (const std::string_view line : split(text, "\n")) {
        ++number;
        const std::string_view content = trim(line, " \t\r");
        if (content.starts_with('[')) break;
        if (content.empty() || content.starts_with('#')) continue;
        fail({.code = Code::bad_site,
              .message = "an included file may have only tables, such as [[accounts]]",
              .fix = "move this key to the main file, or put it below a table's header",
              .file = path,
              .place = {.line = number},
              .source = std::string(line)});
    }
    return formatted("{}{}\n{}\n", kIncludedFile, printable(path), text);
}

}  // namespace

std::string read_site_file(const std::string& path) {
    std::string bytes = read_file(path);
    const std::string text = decode_text(bytes, path);
    // The state folder's copy has them already.
    if (has_includes_in_place(text)) return bytes;
    const std::optional<Strings> patterns = patterns_in(text, path);
    if (!patterns) return bytes;

    const std::string own_path = resolve_path(current_folder(), path);
    std::string whole = formatted("{}\n{}\n", text, kIncludesFollow);
    Strings seen{own_path};
    for (const std::string& pattern : *patterns) {
        for (const std::string& file : files_matching(pattern, own_path)) {
            if (is_among(file, seen)) continue;
            seen.push_back(file);
            whole += included_text(file);
        }
    }
    return whole;
}

bool has_includes_in_place(std::string_view text) {
    return contains(text, formatted("\n{}\n", kIncludesFollow));
}

void locate_among_includes(Error& error, std::string_view file, std::string_view text) {
    error.file = file;
    locate(error, file, text);

    const int line_in_whole = error.place.line;
    int number = 0;
    for (const std::string_view line : split(text, "\n")) {
        ++number;
        if (number >= line_in_whole) break;
        if (!line.starts_with(kIncludedFile)) continue;
        error.file = line.substr(kIncludedFile.size());
        error.place.line = line_in_whole - number;
    }
}

}  // namespace berth

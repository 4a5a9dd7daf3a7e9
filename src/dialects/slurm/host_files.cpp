// Files that list nodes.
#include "base/encoding.h"
#include "base/host_list.h"
#include "base/paths.h"
#include "dialects/slurm/slurm.h"

namespace berth::slurm {

Strings hosts_in_file(const std::string& path, const Origin& origin) {
    Strings hosts;
    for (const auto& line : items(decode_text(read_named_file(path, origin), path), "\n")) {
        for (const auto& item : items(cut(line, '#').before, " \t")) {
            const auto [names, times, is_repeated] = cut(item, '*');
            const auto count = is_repeated ? parse_number(times, 1, kMaxHosts) : 1;
            hosts.insert(hosts.end(), static_cast<std::size_t>(count), std::string(names));
        }
    }
    if (hosts.empty())
        fail(Code::bad_value, in_quotes(path) + " names no node", "write a name on each line");
    return hosts;
}

void read_node_file(Settings& settings, const Origin& origin) {
    const auto hosts = settings.read("nodefile", [&](std::string_view path) {
        return hosts_in_file(resolve_path(origin.folder, path), origin);
    });
    if (hosts) settings.add("nodelist", join(*hosts, ","), settings.place("nodefile"));
}

}  // namespace berth::slurm

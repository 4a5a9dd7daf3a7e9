#include "client/checks/binary.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/format.h"
#include "os/fd.h"
#include "os/files.h"

namespace berth::checks {
namespace {

constexpr std::uint64_t kLargestTable = 1U << 16U;

// Past its end, a file reads as zeros.
class Bytes {
public:
    explicit Bytes(const std::string& path)
        : file_(is_regular_file(path) ? Fd::try_open(path, O_RDONLY | O_NONBLOCK) : Fd{}) {}

    std::string read(std::uint64_t offset, std::uint64_t size) const {
        std::string bytes(std::min(size, kLargestTable), '\0');
        const ssize_t got =
            pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
        bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
        return bytes;
    }

private:
    Fd file_;
};

template <class Value>
Value value_at(std::string_view bytes, std::uint64_t offset) {
    Value value{};
    if (offset <= bytes.size() && sizeof value <= bytes.size() - offset)
        std::memcpy(&value, &bytes[offset], sizeof value);
    return value;
}

std::string_view text_at(std::string_view bytes, std::uint64_t offset) {
    return offset < bytes.size() ? cut(bytes.substr(offset), '\0').before : "";
}

std::string machine_name(unsigned machine) {
    switch (machine) {
    case EM_X86_64: return "x86_64";
    case EM_AARCH64: return "aarch64";
    case EM_PPC64: return "ppc64le";
    case EM_386: return "i686";
    case EM_ARM: return "arm";
    case EM_RISCV: return "riscv64";
    default: return {};
    }
}

// Version needs that are not weak stop the loader if they are not met.
std::string needed_glibc(const Bytes& file, const Elf64_Shdr& needs, const Elf64_Shdr& names) {
    constexpr int kMostVersions = 500;
    const std::string table = file.read(needs.sh_offset, needs.sh_size);
    std::string newest;
    int budget = kMostVersions;
    for (std::uint64_t at = 0; budget > 0;) {
        --budget;
        const auto library = value_at<Elf64_Verneed>(table, at);
        std::uint64_t next = at + library.vn_aux;
        for (int left = library.vn_cnt; left > 0 && budget > 0; --left) {
            --budget;
            const auto version = value_at<Elf64_Vernaux>(table, next);
            next += version.vna_next;
            const std::string bytes = file.read(names.sh_offset + version.vna_name, 32);
            const std::string_view name = text_at(bytes, 0);
            if (!name.starts_with("GLIBC_2") || (version.vna_flags & VER_FLG_WEAK) != 0) continue;
            if (is_older(newest, name.substr(6))) newest = name.substr(6);
        }
        if (library.vn_next == 0) break;
        at += library.vn_next;
    }
    return newest;
}

int needed_cpu_level(std::string_view note) {
    constexpr std::uint32_t kIsaNeeded = 0xc0008002;
    constexpr std::uint64_t kFirstProperty = sizeof(Elf64_Nhdr) + 4;
    for (std::uint64_t at = kFirstProperty; at + 12 <= note.size();) {
        if (value_at<std::uint32_t>(note, at) == kIsaNeeded)
            return static_cast<int>(std::bit_width(value_at<std::uint32_t>(note, at + 8) & 0xFU));
        at += 8 + ((std::uint64_t{value_at<std::uint32_t>(note, at + 4)} + 7) / 8 * 8);
    }
    return 0;
}

// NVIDIA does not document this. A fat binary is a run of containers, each a header and entries.
// A large library has thousands, all built alike, so the first few will do.
std::vector<GpuCode> gpu_code_in(const Bytes& file, const Elf64_Shdr& section) {
    constexpr std::uint32_t kMagic = 0xBA55ED50;
    constexpr std::uint64_t kExactFlag = 0x100000;
    constexpr int kMostHeaders = 100;
    std::vector<GpuCode> found;
    std::uint64_t at = 0;
    for (int headers = 0; at < section.sh_size && headers < kMostHeaders; ++headers) {
        const std::string header = file.read(section.sh_offset + at, 48);
        const auto kind = value_at<std::uint16_t>(header, 0);
        if (value_at<std::uint32_t>(header, 0) == kMagic) {
            at += value_at<std::uint16_t>(header, 6);
        } else if (kind == 0) {
            at += 8;  // padding
        } else {
            const GpuCode code{value_at<std::uint16_t>(header, 28), kind == 1,
                               (value_at<std::uint64_t>(header, 40) & kExactFlag) != 0};
            if (kind <= 2 && code.capability > 0 && std::ranges::find(found, code) == found.end())
                found.push_back(code);
            at += value_at<std::uint32_t>(header, 4) + value_at<std::uint64_t>(header, 8);
        }
    }
    return found;
}

void read_sections(const Bytes& file, const Elf64_Ehdr& header, Binary& binary) {
    const std::string table = file.read(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    const auto section = [&](std::size_t index) {
        return value_at<Elf64_Shdr>(table, index * sizeof(Elf64_Shdr));
    };
    const std::string names =
        file.read(section(header.e_shstrndx).sh_offset, section(header.e_shstrndx).sh_size);

    bool has_own_loader = false;
    for (std::size_t i = 0; i < table.size() / sizeof(Elf64_Shdr) && i < 100; ++i) {
        const Elf64_Shdr one = section(i);
        const std::string_view name = text_at(names, one.sh_name);
        if (one.sh_type == SHT_GNU_verneed)
            binary.glibc = needed_glibc(file, one, section(one.sh_link));
        if (name == ".interp") has_own_loader = !file.read(one.sh_offset, 4).starts_with("/lib");
        if (name == ".nv_fatbin") binary.gpu_code = gpu_code_in(file, one);
        if (name == ".note.gnu.property" && header.e_machine == EM_X86_64)
            binary.cpu_level = needed_cpu_level(file.read(one.sh_offset, one.sh_size));
    }
    if (has_own_loader) binary.glibc.clear();
}

}  // namespace

std::optional<Binary> read_elf(const std::string& path) {
    const Bytes file(path);
    const std::string start = file.read(0, sizeof(Elf64_Ehdr));
    if (!start.starts_with(ELFMAG) || start.size() < sizeof(Elf64_Ehdr) ||
        start[EI_DATA] != ELFDATA2LSB)
        return std::nullopt;
    const auto header = value_at<Elf64_Ehdr>(start, 0);
    Binary binary{machine_name(header.e_machine)};
    if (binary.architecture.empty()) return std::nullopt;
    if (start[EI_CLASS] == ELFCLASS64) read_sections(file, header, binary);
    return binary;
}

Strings needed_libraries(const std::string& path) {
    constexpr std::size_t kMostLibraries = 200;
    constexpr std::uint64_t kLongestName = 256;
    const Bytes file(path);
    const std::string start = file.read(0, sizeof(Elf64_Ehdr));
    if (!start.starts_with(ELFMAG) || value_at<char>(start, EI_CLASS) != ELFCLASS64) return {};

    const auto header = value_at<Elf64_Ehdr>(start, 0);
    const std::string sections = file.read(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    Elf64_Shdr dynamic{};
    for (std::size_t at = 0; at < sections.size() && dynamic.sh_type != SHT_DYNAMIC;
         at += sizeof(Elf64_Shdr))
        dynamic = value_at<Elf64_Shdr>(sections, at);
    if (dynamic.sh_type != SHT_DYNAMIC) return {};

    const auto names = value_at<Elf64_Shdr>(sections, dynamic.sh_link * sizeof(Elf64_Shdr));
    const std::string entries = file.read(dynamic.sh_offset, dynamic.sh_size);
    Strings libraries;
    // An entry of the dynamic section is a tag and a value.
    for (std::size_t at = 0; at < entries.size() && libraries.size() < kMostLibraries;
         at += sizeof(Elf64_Dyn)) {
        if (value_at<Elf64_Sxword>(entries, at) != DT_NEEDED) continue;
        const auto offset = value_at<Elf64_Xword>(entries, at + sizeof(Elf64_Sxword));
        libraries.emplace_back(text_at(file.read(names.sh_offset + offset, kLongestName), 0));
    }
    return libraries;
}

std::string image_architecture(const std::string& path) {
    if (is_folder(path)) {
        // A link in an image may point at a file of this host's.
        for (const char* program :
             {"usr/bin/dash", "usr/bin/bash", "bin/busybox", "bin/bash", "bin/sh"}) {
            const std::string file = real_path(formatted("{}/{}", path, program));
            const auto binary =
                file.starts_with(real_path(path) + "/") ? read_elf(file) : std::nullopt;
            if (binary) return binary->architecture;
        }
        return {};
    }

    // After a #! line of 32 bytes: the magic, a version, and the architecture's number.
    const std::string header = Bytes(path).read(32, 16);
    if (text_at(header, 0) != "SIF_MAGIC") return {};
    for (const auto& [number, machine] : {std::pair("01", EM_386),
                                          {"02", EM_X86_64},
                                          {"03", EM_ARM},
                                          {"04", EM_AARCH64},
                                          {"06", EM_PPC64},
                                          {"12", EM_RISCV}}) {
        if (text_at(header, 13) == number) return machine_name(static_cast<unsigned>(machine));
    }
    return {};
}

}  // namespace berth::checks

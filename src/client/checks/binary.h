// What a compiled file or a container image was built for, read from its headers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "model/platform.h"

namespace berth::checks {

// One form of a CUDA kernel.
struct GpuCode {
    int capability = 0;  // 90 for sm_90
    bool is_ptx = false;
    bool is_exact = false;  // as for sm_90a, which serves no later GPU

    friend bool operator==(const GpuCode&, const GpuCode&) = default;
};

struct Binary {
    std::string architecture;
    std::string glibc;  // the oldest version that will do, if the binary uses the system's
    int cpu_level = 0;  // x86-64-vN, where it says so
    std::vector<GpuCode> gpu_code;

    friend bool operator==(const Binary&, const Binary&) = default;
};

// Empty for a file that is not ELF, or is damaged. It reads a few kilobytes of any file.
std::optional<Binary> read_elf(const std::string& path);
// The shared libraries that the file names itself, such as "libc.so.6".
Strings needed_libraries(const std::string& path);
// The architecture of a SIF file or a sandbox folder; empty if it cannot be told.
std::string image_architecture(const std::string& path);

}  // namespace berth::checks

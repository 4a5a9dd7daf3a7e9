// What programs must be built for to run on a node, and the software that the site keeps for it.
#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

namespace berth {

// What is empty or 0 is not known.
struct Platform {
    std::string architecture;
    std::string os;
    std::string glibc;
    int cpu_level = 0;  // x86-64-vN

    friend bool operator==(const Platform&, const Platform&) = default;
};

struct Software {
    Strings modules;                // trees of module files
    Strings path;                   // folders that go first on PATH
    Strings least_modules;          // "CUDA/12.6.0": older versions do not work here
    Strings load_first;             // modules to load before an environment is activated
    bool needs_module_use = false;  // the trees are not on MODULEPATH until a script adds one
    std::string gpu_code_suffix;    // the "a" of sm_90a, if the site says to build for that

    friend bool operator==(const Software&, const Software&) = default;
};

// The architectures that a node may have.
inline Strings known_architectures() { return {"x86_64", "aarch64", "ppc64le", "riscv64"}; }
// What is built on one host runs on another with the same mark.
inline std::string platform_mark(const Platform& platform) {
    return platform.architecture + " " + platform.glibc;
}
// Compares numbers between dots: "2.9" is older than "2.28", and "" than either.
bool is_older(std::string_view version, std::string_view other);

}  // namespace berth

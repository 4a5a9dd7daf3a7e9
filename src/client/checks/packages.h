// The compiled parts of a conda or virtual environment, by sample.
#pragma once

#include <string>
#include <vector>

#include "client/checks/binary.h"

namespace berth::checks {

struct Package {
    Strings names;                // of all the packages whose samples are alike
    std::vector<Binary> samples;  // the package cannot be used where none of these can run
    bool has_modules = false;     // or else only libraries, which may be data for other machines
};

// The environment that has this program in its bin folder; empty if it is in none.
std::string environment_of(const std::string& program);
// Empty if it has no Python.
std::string site_packages_of(const std::string& environment);
// Takes a bounded time, and remembers under `cache_folder` where to look.
std::vector<Package> compiled_packages(const std::string& environment,
                                       const std::string& cache_folder);
// The x86-64 level that conda chose its packages for; 0 if it does not say.
int conda_cpu_level(const std::string& environment);
// The .dist-info folder of an installed package; empty if there is none.
std::string package_record(const std::string& site_packages, std::string_view name);

}  // namespace berth::checks

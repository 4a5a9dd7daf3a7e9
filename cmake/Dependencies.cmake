# Every library comes from the system; scripts/setup names the packages.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(md4c REQUIRED IMPORTED_TARGET md4c-html)
pkg_check_modules(pmix IMPORTED_TARGET pmix>=4) # without it, only `srun --mpi=pmix` is lacking

# Static where there is a choice, since every command would otherwise load it as it starts.
find_library(Xau_LIBRARY NAMES libXau.a Xau REQUIRED)
add_library(Xau INTERFACE IMPORTED)
target_link_libraries(Xau INTERFACE ${Xau_LIBRARY})

function(berth_header_library name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  add_library(${name} INTERFACE IMPORTED)
  target_include_directories(${name} INTERFACE ${${name}_INCLUDE_DIR})
endfunction()

berth_header_library(asio asio.hpp)
berth_header_library(protozero protozero/pbf_reader.hpp)
berth_header_library(toml toml++/toml.h) # compiled in, since commands read site files too

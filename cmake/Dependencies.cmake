# Every library comes from the system, or from the root that a toolchain file names.
# scripts/setup has the packages.

# berth_dependency(NAME HEADER [library...]): the target NAME. With no library, it is all headers.
function(berth_dependency name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  add_library(${name} INTERFACE IMPORTED)
  target_include_directories(${name} INTERFACE ${${name}_INCLUDE_DIR})
  foreach(library ${ARGN})
    find_library(${library}_LIBRARY ${library} REQUIRED)
    target_link_libraries(${name} INTERFACE ${${library}_LIBRARY})
  endforeach()
endfunction()

find_package(Threads REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(OpenSSL 3 REQUIRED)
berth_dependency(asio asio.hpp)
berth_dependency(fmt fmt/core.h)
berth_dependency(hwloc hwloc.h hwloc)
berth_dependency(json nlohmann/json.hpp)
berth_dependency(md4c md4c-html.h md4c-html md4c)
berth_dependency(protozero protozero/pbf_reader.hpp)
berth_dependency(spdlog spdlog/logger.h)
berth_dependency(toml toml++/toml.h) # compiled in, since commands read site files too

# Static where there is a choice, since every command would otherwise load them as it starts.
find_library(Xau_LIBRARY NAMES libXau.a Xau)
berth_dependency(Xau X11/Xauth.h Xau)
find_library(utf8proc_LIBRARY NAMES libutf8proc.a utf8proc)
berth_dependency(utf8proc utf8proc.h utf8proc)

find_package(PkgConfig REQUIRED)
pkg_check_modules(pmix IMPORTED_TARGET pmix>=4) # without it, only `srun --mpi=pmix` is lacking
# Debian compiles this one, with flags that its users must share. Elsewhere it is one header.
pkg_check_modules(httplib IMPORTED_TARGET cpp-httplib)
if(httplib_FOUND)
  add_library(httplib ALIAS PkgConfig::httplib)
else()
  berth_dependency(httplib httplib.h)
  # select() cannot take more than 1,024 descriptors.
  target_compile_definitions(httplib INTERFACE CPPHTTPLIB_USE_POLL)
endif()

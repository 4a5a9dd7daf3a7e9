# For any x86-64 Linux with glibc 2.28 or later, from what `scripts/setup portable` fetches.
cmake_path(SET cache NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../.cache)
set(CMAKE_CXX_COMPILER ${cache}/portable-compiler/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_FIND_ROOT_PATH ${cache}/portable-libraries)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${cache}/portable-libraries/lib)
set(ENV{PKG_CONFIG_LIBDIR} ${cache}/none)

set(BERTH_BUNDLE_FROM ${cache}/portable-libraries)
set(BERTH_LEAST_GLIBC 2.28)

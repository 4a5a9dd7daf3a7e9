# What the toolchains in this folder share. Each first sets `toolchain` and `machine`.
cmake_path(SET cache NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../.cache)
set(libraries ${cache}/${toolchain}-libraries)
set(CMAKE_CXX_COMPILER ${cache}/${toolchain}-compiler/bin/${machine}-conda-linux-gnu-g++)
set(CMAKE_FIND_ROOT_PATH ${libraries})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${libraries}/lib)
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig)

set(BERTH_BUNDLE_FROM ${libraries})
set(BERTH_LEAST_GLIBC 2.28)

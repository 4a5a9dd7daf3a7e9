# For 64-bit Arm with glibc 2.28 or later, from what `scripts/setup aarch64` fetches.
set(toolchain aarch64)
set(machine aarch64)
include(${CMAKE_CURRENT_LIST_DIR}/glibc-2.28.cmake)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64
  -L ${cache}/aarch64-compiler/aarch64-conda-linux-gnu/sysroot -E LD_LIBRARY_PATH=${libraries}/lib)
set(CPACK_RPM_PACKAGE_ARCHITECTURE aarch64)

# For any x86-64 Linux with glibc 2.28 or later, from what `scripts/setup portable` fetches.
set(toolchain portable)
set(machine x86_64)
include(${CMAKE_CURRENT_LIST_DIR}/glibc-2.28.cmake)

cmake_minimum_required(VERSION 3.25)
project(berth VERSION 0.1.0 LANGUAGES CXX)

option(BERTH_TESTS "Define the target 'tests', which needs more packages" OFF)
option(BERTH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BERTH_FUZZ "Define the target 'fuzzer', which needs Clang" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(src)
include(cmake/Install.cmake)
include(cmake/Packages.cmake)

if(BERTH_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()

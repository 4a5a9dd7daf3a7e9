find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
# Debian's pytest belongs to the system's Python, which may not be the first on PATH.
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit-tests ${sources})
target_include_directories(unit-tests PRIVATE unit)
set_target_properties(unit-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 4)
target_compile_options(unit-tests PRIVATE -O0 -U_FORTIFY_SOURCE)
target_link_libraries(unit-tests PRIVATE
  berth_admin berth_client_operations
  berth_node_agent berth_client_checks berth_controller_server berth_client_remote berth_config_site berth_steps_layout berth_controller_store berth_steps_pmi
  berth_protocol_tls GTest::gtest_main rapidcheck)
add_test(NAME unit COMMAND unit-tests --gtest_brief=1)
set_tests_properties(unit PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=300;TZ=UTC")

# The stand-in for NVIDIA's library, and a copy that lacks the newer functions. Without NVIDIA's
# header there are none, and the tests that need them are skipped.
find_path(NVML_HEADERS nvml.h NO_DEFAULT_PATH
  PATHS ${PROJECT_SOURCE_DIR}/.cache/nvml/targets/x86_64-linux/include)
if(NVML_HEADERS)
  add_library(nvml-functions OBJECT nvml_stand_in/functions.cpp nvml_stand_in/layouts.cpp)
  set_target_properties(nvml-functions PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(nvml-functions SYSTEM PRIVATE ${NVML_HEADERS})
  target_include_directories(nvml-functions PRIVATE ${PROJECT_BINARY_DIR}/include/berth_node_hardware)

  add_library(nvidia-ml SHARED $<TARGET_OBJECTS:nvml-functions>)
  set_target_properties(nvidia-ml PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY nvml)
  add_library(old-nvidia-ml SHARED $<TARGET_OBJECTS:nvml-functions>)
  set_target_properties(old-nvidia-ml PROPERTIES
    OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY old-nvml)
  target_link_options(old-nvidia-ml PRIVATE
    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/nvml_stand_in/old-driver.map)
  add_dependencies(nvidia-ml old-nvidia-ml)
else()
  add_custom_target(nvidia-ml)
endif()

# Beside the other stand-in, since the tests' hosts have that folder in LD_LIBRARY_PATH.
add_library(nss_directory SHARED directory_stand_in.cpp)
set_target_properties(nss_directory PROPERTIES SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY nvml)

add_library(real-timers SHARED real_timers.cpp)

# Without libfuse, the tests of a standby controller are skipped.
pkg_check_modules(fuse3 IMPORTED_TARGET fuse3>=3.3)
if(fuse3_FOUND)
  add_executable(storage-stand-in storage_stand_in.cpp)
  target_link_libraries(storage-stand-in PRIVATE PkgConfig::fuse3)
endif()

add_test(NAME end-to-end COMMAND ${PYTEST} --quiet --numprocesses=3
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(end-to-end PROPERTIES ENVIRONMENT BERTH_BUILD=${PROJECT_BINARY_DIR})

add_executable(scheduler-bench ../bench/scheduler.cpp)
target_link_libraries(scheduler-bench PRIVATE
  berth_controller_core berth_controller_store berth_config_site)

add_executable(packing-bench ../bench/packing.cpp)
target_link_libraries(packing-bench PRIVATE berth_replay)

add_executable(fill-state ../bench/fill.cpp)
target_link_libraries(fill-state PRIVATE berth_controller_store)

file(GLOB sources CONFIGURE_DEPENDS faults/*.cpp)
add_library(faults OBJECT ${sources})
berth_compile_by_folder(faults)
target_link_libraries(faults PUBLIC berth_controller_server berth_node_agent SQLite::SQLite3)
add_executable(fault-sim)
target_link_libraries(fault-sim PRIVATE faults)

include(faults/plants.cmake)
planted_sources(sources controller/server node/agent node/supervisor)
add_executable(fault-sim-planted ${sources})
berth_compile_by_folder(fault-sim-planted)
target_compile_options(fault-sim-planted PRIVATE -O0 -U_FORTIFY_SOURCE -w)
target_include_directories(fault-sim-planted PRIVATE .)
set_target_properties(fault-sim-planted PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(fault-sim-planted PRIVATE faults)

# Always compiled, so that it keeps up with the code.
add_library(fuzz-targets OBJECT fuzz/documents.cpp fuzz/main.cpp fuzz/messages.cpp fuzz/text.cpp)
target_compile_options(fuzz-targets PRIVATE -O0 -U_FORTIFY_SOURCE)
target_link_libraries(fuzz-targets PUBLIC
  berth_client_checks berth_client_remote berth_replay berth_config_site berth_controller_core
  berth_controller_standby berth_controller_store berth_steps_pmi berth_client_views)
if(BERTH_FUZZ)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz-targets -fsanitize=fuzzer)
endif()

add_custom_target(tests DEPENDS fill-state fuzz-targets fault-sim fault-sim-planted scheduler-bench packing-bench unit-tests nvidia-ml nss_directory real-timers berth berthd berth-supervisor
  berth-web $<TARGET_NAME_IF_EXISTS:berth-pmix> $<TARGET_NAME_IF_EXISTS:storage-stand-in>)

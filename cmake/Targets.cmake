# The build tree is laid out like an installation, so the programs find their files alike in both.
set(BERTH_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(BERTH_LIBEXEC_DIR ${PROJECT_BINARY_DIR}/libexec/berth)
set(BERTH_SHARE_DIR ${PROJECT_BINARY_DIR}/share/berth)

# berth_compile_by_folder(TARGET [file...])
#
# In a unity build, compiles each folder's sources as one. Most of a file's time goes on the same
# standard templates as its neighbours', so this makes a cold build three times faster. The files
# named stay apart, because each has a heavy header that the others' edits should not recompile.
function(berth_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source FILENAME name)
    cmake_path(GET source PARENT_PATH parent)
    cmake_path(GET parent FILENAME group)
    if(NOT name IN_LIST ARGN)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# berth_precompile(TARGET)
#
# In a unity build with GCC, the standard headers that nearly every unit includes are parsed only
# once, with the first library. scripts/tidy does without them, so it still finds a missing include.
function(berth_precompile target)
  if(NOT CMAKE_UNITY_BUILD OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    return()
  endif()
  if(target STREQUAL "berth_base")
    target_precompile_headers(${target} PRIVATE
      <algorithm> <array> <chrono> <cmath> <deque> <functional> <list> <map> <memory> <optional>
      <set> <span> <string> <unordered_map> <variant> <vector>)
  else()
    target_precompile_headers(${target} REUSE_FROM berth_base)
  endif()
  # A unit whose flags do not suit the precompiled headers simply reads the plain ones.
  target_compile_options(${target} PRIVATE -Wno-error=invalid-pch)
endfunction()

# berth_targets_of(RESULT [folder...]): the library controller/core is berth_controller_core.
function(berth_targets_of result)
  list(TRANSFORM ARGN REPLACE "/" "_" OUTPUT_VARIABLE targets)
  list(TRANSFORM targets PREPEND berth_)
  set(${result} ${targets} PARENT_SCOPE)
endfunction()

# berth_library(FOLDER [USES folder...] [LINKS target...] [APART file...] [FOR_SIZE])
#
# Makes src/FOLDER a library. Its headers are reached through a folder of its own in the build tree,
# so including one from a library that USES does not name fails to compile.
#
# FOR_SIZE is for code that runs once in a command and has no long loop. Optimising it for size, and
# not for speed, takes about a third less time.
function(berth_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "FOR_SIZE" "" "USES;LINKS;APART")
  berth_targets_of(target ${folder})
  berth_targets_of(used ${arg_USES})

  set(headers ${PROJECT_BINARY_DIR}/include/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${headers}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${headers}/${folder} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")

  if(sources)
    add_library(${target} STATIC ${sources})
    berth_compile_by_folder(${target} ${arg_APART})
    berth_precompile(${target})
    if(arg_FOR_SIZE)
      target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Os>)
    endif()
    target_include_directories(${target} PUBLIC ${headers})
    target_link_libraries(${target} PUBLIC ${used} PRIVATE ${arg_LINKS})
  else()
    add_library(${target} INTERFACE)
    target_include_directories(${target} INTERFACE ${headers})
    target_link_libraries(${target} INTERFACE ${used})
  endif()
endfunction()

# berth_program(NAME FOLDER DIRECTORY USES folder... [QUICK_START])
#
# Builds src/FOLDER/main.cpp into DIRECTORY/NAME. QUICK_START is for programs that start once
# for every command or job, where loading the shared C++ runtime would be most of their time.
function(berth_program name folder directory)
  cmake_parse_arguments(PARSE_ARGV 3 arg "QUICK_START" "" "USES")
  berth_targets_of(used ${arg_USES})
  add_executable(${name} ${folder}/main.cpp)
  target_link_libraries(${name} PRIVATE ${used})
  berth_precompile(${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${directory})
  if(arg_QUICK_START AND NOT BERTH_SANITIZE)
    target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc)
  endif()
endfunction()

# berth_embed(FOLDER OUTPUT)
#
# Writes the folder's text files as the rows of a C++ table: {"/NAME", "CONTENT"}.
function(berth_embed folder output)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file ${files})
    cmake_path(GET file FILENAME name)
    file(READ ${file} content)
    string(APPEND rows "{\"/${name}\", R\"embedded(${content})embedded\"},\n")
  endforeach()
  file(WRITE ${output}.new "${rows}")
  file(COPY_FILE ${output}.new ${output} ONLY_IF_DIFFERENT)
endfunction()

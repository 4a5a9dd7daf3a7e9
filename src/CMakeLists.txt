# The layers, lowest first. docs/architecture.md says what each is for.
berth_library(base)
target_link_libraries(berth_base PUBLIC fmt::fmt)
set_source_files_properties(base/layout.cpp PROPERTIES
  COMPILE_DEFINITIONS BERTH_VERSION="${PROJECT_VERSION}")
berth_library(options USES base)
berth_library(model USES base)

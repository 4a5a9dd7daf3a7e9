# Mistakes planted in copies of the product's own sources, to show that the simulation would find
# them. fault-sim-planted is built from the copies, and its last argument makes one mistake active.

# plant(NAME FILE ORIGINAL MISTAKE): in MISTAKE, PLANTED is the test of whether this one is active.
function(plant name file original mistake)
  get_property(text GLOBAL PROPERTY planted_${file})
  if(NOT text)
    file(READ ${PROJECT_SOURCE_DIR}/src/${file} text)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${file})
  endif()
  string(FIND "${text}" "${original}" position)
  if(position EQUAL -1)
    message(FATAL_ERROR "cannot plant ${name}: src/${file} no longer has: ${original}")
  endif()
  string(REPLACE PLANTED "faults::is_planted(\"${name}\")" mistake "${mistake}")
  string(REPLACE "${original}" "${mistake}" text "${text}")
  set_property(GLOBAL PROPERTY planted_${file} "${text}")
endfunction()

plant(reply-before-commit controller/server/commit_loop.cpp
  "if (pending_.empty() || pending_.back().link != link)"
  "if (PLANTED) return link->send(reply); if (pending_.empty() || pending_.back().link != link)")
plant(launch-before-commit controller/server/commit_loop.cpp
  "const bool has_news ="
  "if (PLANTED) handlers_.send_orders(state_->take_effects().orders); const bool has_news =")
plant(half-an-event controller/server/commit_loop.cpp
  "roll_back(problem);\n        return error_of(problem);"
  "if (!PLANTED) roll_back(problem); return error_of(problem);")
plant(leases-from-boot controller/server/agent_links.cpp
  "last_heartbeats_[node] = clock_.since_boot();"
  "if (!PLANTED) last_heartbeats_[node] = clock_.since_boot();")
plant(claim-ignored node/agent/agent.cpp
  "if (claim || attempt.report.ready)" "if ((claim && !PLANTED) || attempt.report.ready)")
plant(doubt-means-dead node/agent/agent_server.cpp
  "if (contact.is_dead)" "if (contact.is_dead || PLANTED)")
plant(claim-unsynced node/supervisor/spool.cpp "!file_->sync()" "(!PLANTED && !file_->sync())")
plant(claim-name-unsynced node/supervisor/spool.cpp
  "spool.disk().sync_names(" "if (!PLANTED) spool.disk().sync_names(")
plant(claim-unlinked node/supervisor/spool.cpp
  "spool.link_entry(path);" "if (!PLANTED) spool.link_entry(path);")
plant(job-blamed node/supervisor/supervisor.cpp
  "fault.is_certain ? Cause::declined" "fault.is_certain && !PLANTED ? Cause::declined")
plant(lease-ignored node/supervisor/supervisor.cpp
  "return lease > Seconds{0} &&" "return !PLANTED && lease > Seconds{0} &&")
plant(echo-unconfirmed controller/server/agent_links.cpp
  "host_.confirm_lead();\n    for (const auto& [link, sent]"
  "if (!PLANTED) host_.confirm_lead(); for (const auto& [link, sent]")
plant(commit-unconfirmed controller/server/commit_loop.cpp
  "host_.commit();\n    host_.confirm_lead();" "host_.commit(); if (!PLANTED) host_.confirm_lead();")

# planted_sources(RESULT folder...): the folders' sources, with a copy in the place of each that has a
# plant. All are compiled anew, since the libraries compile each folder as one unit.
function(planted_sources result)
  set(sources "")
  foreach(folder ${ARGN})
    file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
      ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
    foreach(file ${files})
      get_property(text GLOBAL PROPERTY planted_${file})
      if(text)
        set(copy ${CMAKE_CURRENT_BINARY_DIR}/planted/${file})
        file(CONFIGURE OUTPUT ${copy} CONTENT "#include \"faults/plant.h\"\n${text}" @ONLY)
        list(APPEND sources ${copy})
      else()
        list(APPEND sources ${PROJECT_SOURCE_DIR}/src/${file})
      endif()
    endforeach()
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

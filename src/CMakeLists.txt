# The layers, lowest first. docs/architecture.md says what each is for.
berth_library(base APART format.cpp layout.cpp)
target_link_libraries(berth_base PUBLIC fmt)
set_source_files_properties(base/layout.cpp PROPERTIES
  COMPILE_DEFINITIONS BERTH_VERSION="${PROJECT_VERSION}")
berth_library(options USES base)
berth_library(model USES base)
berth_library(dialect USES model options)
berth_library(site USES model LINKS toml)
berth_library(scheduler USES model)
berth_library(rules USES scheduler)
berth_library(codec USES model LINKS protozero)
berth_library(controller USES rules codec)
berth_library(agent USES model)
berth_library(sim USES controller LINKS ZLIB::ZLIB)
berth_library(wire USES codec)
berth_library(store USES codec LINKS SQLite::SQLite3)
berth_library(tls USES base LINKS OpenSSL::SSL)
berth_library(confine USES model)
berth_library(host USES confine LINKS hwloc ${CMAKE_DL_LIBS})
berth_library(steps USES model)
berth_library(stream USES wire LINKS Xau)
berth_library(inside USES dialect steps stream)
berth_library(supervisor USES inside confine)
berth_library(engine USES wire)
berth_library(client USES stream)
berth_library(daemon USES sim agent store host site supervisor engine tls
  LINKS asio spdlog Threads::Threads APART loop.cpp log.cpp)
# A false alarm of GCC 12.4, inside fmt.
set_source_files_properties(daemon/log.cpp PROPERTIES
  COMPILE_OPTIONS "-Wno-array-bounds;$<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow>")
berth_library(check USES dialect)
berth_library(foreign USES engine dialect)
berth_library(cli USES foreign site check rules client LINKS json)
berth_embed(web/assets ${CMAKE_CURRENT_BINARY_DIR}/embedded/assets.inc)
berth_library(web USES cli LINKS httplib md4c Threads::Threads)
target_include_directories(berth_web PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)

berth_program(berth cli ${BERTH_BIN_DIR} QUICK_START)
berth_program(berthd daemon ${BERTH_BIN_DIR})
berth_program(berth-web web ${BERTH_LIBEXEC_DIR})
berth_program(berth-supervisor supervisor ${BERTH_LIBEXEC_DIR} QUICK_START)
if(pmix_FOUND)
  berth_library(pmix USES stream LINKS PkgConfig::pmix Threads::Threads)
  berth_program(berth-pmix pmix ${BERTH_LIBEXEC_DIR})
  add_dependencies(berth-supervisor berth-pmix)
endif()

# In a folder of their own, so that installing berth never shadows a real scheduler's commands.
file(MAKE_DIRECTORY ${BERTH_LIBEXEC_DIR}/drop-ins ${BERTH_SHARE_DIR}/sites)
foreach(name berth berth-rsh
    sbatch srun salloc squeue scancel scontrol sinfo sacct sstat sacctmgr sshare sprio
    qsub qstat qselect qdel qhold qrls qrerun qsig qalter qmove pbsnodes pbsdsh pbs_tmrsh
    bsub bjobs bhist bpeek bkill bstop bresume brequeue bmod bswitch bqueues bhosts lsid blaunch
    bstat nodestat)
  file(CREATE_LINK ../../../bin/berth ${BERTH_LIBEXEC_DIR}/drop-ins/${name} SYMBOLIC)
endforeach()
file(GLOB sites CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/sites/*.toml)
foreach(site ${sites})
  configure_file(${site} ${BERTH_SHARE_DIR}/sites/ COPYONLY)
endforeach()
configure_file(${PROJECT_SOURCE_DIR}/share/module.sh ${BERTH_SHARE_DIR}/ COPYONLY)

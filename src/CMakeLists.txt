# The libraries, lowest first. docs/internals/architecture.md says what each is for.
berth_library(base LINKS utf8proc APART format.cpp)
target_link_libraries(berth_base PUBLIC fmt)
berth_library(os USES base LINKS spdlog APART log.cpp)
# The warnings are false alarms of GCC 12.4, inside fmt.
set_source_files_properties(os/log.cpp PROPERTIES
  COMPILE_OPTIONS "$<$<CONFIG:Release>:-Os>;-Wno-array-bounds;$<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow>")
berth_library(model USES base)
berth_embed(job_scripts/files ${CMAKE_CURRENT_BINARY_DIR}/embedded/job_scripts.inc)
berth_library(job_scripts USES model)
target_include_directories(berth_job_scripts PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)

berth_library(protocol/messages USES model)
berth_library(protocol/codec USES protocol/messages LINKS protozero)
berth_library(protocol/wire USES protocol/codec os)
berth_library(protocol/tls USES os LINKS OpenSSL::SSL)
berth_library(protocol/loop USES protocol/wire protocol/tls LINKS asio Threads::Threads)

berth_library(dialects/options USES base)
berth_library(dialects/common USES dialects/options protocol/messages)
berth_library(dialects/pbs USES dialects/common)
berth_library(dialects/lsf USES dialects/common)
# sbatch reads #PBS and #BSUB lines too.
berth_library(dialects/slurm USES dialects/pbs dialects/lsf)
# berth's own options take dependencies in Slurm's syntax.
berth_library(dialects/native USES dialects/slurm)
berth_library(dialects/dispatch USES dialects/native)
berth_library(dialects/translate USES dialects/dispatch FOR_SIZE)

berth_library(config/layout USES os)
target_compile_definitions(berth_config_layout PRIVATE BERTH_VERSION="${PROJECT_VERSION}")
berth_library(config/site USES config/layout protocol/messages LINKS toml FOR_SIZE)
berth_library(config/setup USES config/site dialects/lsf protocol/wire FOR_SIZE)

berth_library(name_service USES protocol/loop config/layout FOR_SIZE)
berth_library(user_helpers USES protocol/loop config/layout FOR_SIZE)

berth_library(steps/layout USES model)
berth_library(steps/io USES protocol/wire LINKS Xau)
berth_library(steps/pmi USES steps/io)
berth_library(steps/server USES steps/layout steps/pmi dialects/dispatch config/layout job_scripts)
berth_library(steps/client USES steps/io config/layout)

berth_library(node/cgroups USES model os)
berth_library(node/hardware USES node/cgroups config/layout protocol/wire
  LINKS hwloc ${CMAKE_DL_LIBS} Threads::Threads FOR_SIZE)
berth_library(node/supervisor USES node/cgroups steps/server)
berth_library(node/agent USES node/supervisor node/hardware config/setup name_service user_helpers)
berth_library(steps/tunnel USES node/supervisor protocol/tls)

berth_library(controller/scheduler USES model)
berth_library(controller/admission USES controller/scheduler)
berth_library(controller/core USES controller/admission protocol/codec)
berth_library(controller/store USES protocol/codec os LINKS SQLite::SQLite3)
berth_library(controller/standby USES controller/store protocol/loop config/layout FOR_SIZE)
berth_library(controller/server
  USES controller/core controller/standby config/setup name_service user_helpers node/supervisor)
berth_library(replay USES controller/core os LINKS ZLIB::ZLIB)

berth_library(client/connection USES protocol/wire config/layout)
berth_library(client/checks USES dialects/dispatch config/layout)
berth_library(client/ssh USES config/layout dialects/common FOR_SIZE)
berth_library(client/remote USES client/connection dialects/translate job_scripts FOR_SIZE)
berth_library(client/views
  USES client/checks client/remote controller/admission LINKS json)
berth_library(client/operations USES client/views config/site FOR_SIZE)
berth_library(notify USES client/checks protocol/wire LINKS json FOR_SIZE)
berth_library(admin USES client/connection controller/server node/agent replay FOR_SIZE)

berth_library(apps/berth USES client/operations client/ssh steps/client)
berth_embed(apps/web/assets ${CMAKE_CURRENT_BINARY_DIR}/embedded/assets.inc)
berth_library(apps/web USES client/operations LINKS httplib json md4c Threads::Threads)
target_include_directories(berth_apps_web PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)

berth_program(berth apps/berth ${BERTH_BIN_DIR} USES apps/berth QUICK_START)
berth_program(berth-submit apps/submit ${BERTH_LIBEXEC_DIR} USES apps/berth QUICK_START)
add_dependencies(berth berth-submit)
berth_program(berthd apps/berthd ${BERTH_BIN_DIR} USES admin notify steps/tunnel)
berth_program(berth-web apps/web ${BERTH_LIBEXEC_DIR} USES apps/web)
berth_program(berth-supervisor apps/supervisor ${BERTH_LIBEXEC_DIR}
  USES node/supervisor QUICK_START)
if(pmix_FOUND)
  berth_library(steps/pmix USES steps/pmi LINKS PkgConfig::pmix Threads::Threads)
  berth_program(berth-pmix apps/pmix ${BERTH_LIBEXEC_DIR} USES steps/pmix)
endif()

# In a folder of their own, so that installing berth never shadows a real scheduler's commands.
file(MAKE_DIRECTORY ${BERTH_LIBEXEC_DIR}/drop-ins ${BERTH_SHARE_DIR}/sites)
foreach(name berth berth-rsh
    srun salloc squeue scancel scontrol sinfo sacct sstat sacctmgr sshare sprio
    sattach sbcast
    sreport seff scrontab scrun sdiag sgather sh5util sjobexitmod sjstat smap strigger sview
    qstat qselect qdel qhold qrls qrerun qsig qalter qmove pbsnodes pbsdsh pbs_tmrsh
    bjobs bhist bpeek bkill bstop bresume brequeue bmod bswitch bqueues bhosts lsid blaunch
    bstat nodestat lshosts bparams btop bbot)
  file(CREATE_LINK ../../../bin/berth ${BERTH_LIBEXEC_DIR}/drop-ins/${name} SYMBOLIC)
endforeach()
foreach(name sbatch qsub bsub)
  file(CREATE_LINK ../berth-submit ${BERTH_LIBEXEC_DIR}/drop-ins/${name} SYMBOLIC)
endforeach()
file(GLOB sites CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/sites/*.toml)
foreach(site ${sites})
  configure_file(${site} ${BERTH_SHARE_DIR}/sites/ COPYONLY)
endforeach()
configure_file(${PROJECT_SOURCE_DIR}/share/module.sh ${BERTH_SHARE_DIR}/ COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/share/alerts.yml ${BERTH_SHARE_DIR}/ COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/share/emulated-modules.sh ${BERTH_SHARE_DIR}/ COPYONLY)
configure_file(${PROJECT_SOURCE_DIR}/share/emulated-nvidia-smi.sh
  ${BERTH_LIBEXEC_DIR}/emulated/nvidia-smi COPYONLY)

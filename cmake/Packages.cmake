# `cpack -G DEB`, `RPM` or `TGZ`. A package is for the distribution that the build ran on, unless
# the toolchain file has it carry its libraries.
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Workload manager for shared GPU clusters")
set(CPACK_PACKAGE_DESCRIPTION "berth runs Slurm, PBS Pro and LSF job scripts unchanged, on one queue,
and checks them against the site's rules before they wait.")
set(CPACK_PACKAGE_CONTACT "The berth project")
set(CPACK_PACKAGE_VENDOR "The berth project")
set(CPACK_PACKAGE_FILE_NAME berth-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/PackageLayout.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "curl, openssh-client, rsync")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/postinst)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE Apache-2.0)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_POST_INSTALL_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/packaging/postinst)
set(CPACK_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none")
# Folders that other packages own.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
  /usr/libexec /usr/lib/systemd /usr/lib/systemd/system /usr/lib/systemd/logind.conf.d
  /usr/lib/python3 /usr/lib/python3/dist-packages
  /usr/share/man /usr/share/man/man1
  /usr/share/bash-completion /usr/share/bash-completion/completions
  /usr/share/zsh /usr/share/zsh/site-functions)
if(BERTH_BUNDLE_FROM)
  set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
  set(CPACK_RPM_PACKAGE_REQUIRES "glibc >= ${BERTH_LEAST_GLIBC}")
  set(CPACK_RPM_SPEC_INSTALL_POST /bin/true) # stripping would undo patchelf's work
endif()

include(CPack)

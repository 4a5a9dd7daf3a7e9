# The build tree is laid out like an installation already, so this is mostly a copy.
install(DIRECTORY ${BERTH_BIN_DIR} ${PROJECT_BINARY_DIR}/libexec ${PROJECT_BINARY_DIR}/share
  DESTINATION . USE_SOURCE_PERMISSIONS)
# Laid out as in the source, so that the links between them hold.
install(DIRECTORY docs examples DESTINATION share/doc/berth)
install(FILES README.md LICENSE DESTINATION share/doc/berth)

# At install time, so that the units name the prefix that `cmake --install --prefix` gives, or
# where an archive is to be unpacked.
install(CODE "set(packaging ${PROJECT_SOURCE_DIR}/packaging)")
install(CODE [[
  set(prefix ${CMAKE_INSTALL_PREFIX})
  if(DEFINED ENV{BERTH_UNIT_PREFIX})
    set(prefix $ENV{BERTH_UNIT_PREFIX})
  endif()
  foreach(unit berth-controller berth-agent berth-jobs berth-web)
    configure_file(${packaging}/${unit}.service.in
      $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${unit}.service @ONLY)
  endforeach()
]])

# The Python package, from which pip can install too. Debian's Python finds it through the link.
install(DIRECTORY python DESTINATION share/berth PATTERN __pycache__ EXCLUDE)
install(CODE [[
  set(folder $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/python3/dist-packages)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ../../../share/berth/python/src/berth ${folder}/berth SYMBOLIC)
]])

install(FILES packaging/logind.conf DESTINATION lib/systemd/logind.conf.d RENAME berth.conf)

install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME berth)
install(FILES packaging/completion.zsh DESTINATION share/zsh/site-functions RENAME _berth)

# The program writes its own manual pages, from the tables that its help comes from.
install(CODE "set(berth ${CMAKE_CROSSCOMPILING_EMULATOR} ${BERTH_BIN_DIR}/berth)")
install(CODE [[
  set(folder $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/man/man1)
  file(MAKE_DIRECTORY ${folder})
  execute_process(COMMAND ${berth} help man OUTPUT_VARIABLE pages COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\n]+" pages "${pages}")
  foreach(page ${pages})
    execute_process(COMMAND ${berth} help man ${page} OUTPUT_FILE ${folder}/${page}.1)
  endforeach()
]])

if(BERTH_BUNDLE_FROM)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${PROJECT_SOURCE_DIR}/scripts/bundle
    \$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX} ${BERTH_BUNDLE_FROM} ${BERTH_LEAST_GLIBC})")
endif()

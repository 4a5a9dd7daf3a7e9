# The build tree is laid out like an installation already, so this is mostly a copy.
install(DIRECTORY ${BERTH_BIN_DIR} ${PROJECT_BINARY_DIR}/libexec ${PROJECT_BINARY_DIR}/share
  DESTINATION . USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs/ examples DESTINATION share/doc/berth)

# At install time, so that the units name the prefix that `cmake --install --prefix` gives.
install(CODE "set(packaging ${PROJECT_SOURCE_DIR}/packaging)")
install(CODE [[
  foreach(unit berth-controller berth-agent berth-jobs)
    configure_file(${packaging}/${unit}.service.in
      $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${unit}.service @ONLY)
  endforeach()
]])

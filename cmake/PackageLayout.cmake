# Read by cpack, once for each kind of package.
set(CPACK_SET_DESTDIR ON)
if(CPACK_GENERATOR STREQUAL "TGZ")
  set(CPACK_INCLUDE_TOPLEVEL_DIRECTORY OFF)
  set(CPACK_INSTALL_PREFIX /berth)
  set(ENV{BERTH_UNIT_PREFIX} /opt/berth)
else()
  set(CPACK_INSTALL_PREFIX /usr)
endif()

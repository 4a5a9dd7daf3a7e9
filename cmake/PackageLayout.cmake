# Read by cpack, once for each kind of package. The systemd units name the prefix that is set here.
set(CPACK_SET_DESTDIR ON)
if(CPACK_GENERATOR STREQUAL "TGZ")
  set(CPACK_INCLUDE_TOPLEVEL_DIRECTORY OFF)
  set(CPACK_INSTALL_PREFIX /berth)
else()
  set(CPACK_INSTALL_PREFIX /usr)
endif()

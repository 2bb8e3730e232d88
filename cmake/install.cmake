# Everything that is installed finds the rest by relative paths, so the tree may be moved.
include(CMakePackageConfigHelpers)

install(TARGETS ${shared_libraries} stackbeat_static EXPORT stackbeat)
if(TARGET stackbeat_static_allocator)
  install(TARGETS stackbeat_static_allocator EXPORT stackbeat)
endif()
if(TARGET stackbeat_embedded)
  install(TARGETS stackbeat_embedded)
endif()
install(FILES include/stackbeat.h include/stackbeat.hpp TYPE INCLUDE)
if(TARGET stackbeat_command)
  install(TARGETS stackbeat_command)
  install(FILES docs/stackbeat.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES completions/stackbeat.bash RENAME stackbeat
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  # Under /usr, Debian's zsh looks only in the second.
  foreach(directory site-functions vendor-completions)
    install(FILES completions/_stackbeat DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${directory})
  endforeach()
endif()

# The archive's dependencies go by name, since the paths found here may not exist elsewhere.
foreach(path IN LISTS ZLIB_LIBRARIES PROTOBUF_C_LIBRARY IBERTY_LIBRARY CURL_LIBRARIES)
  if(EXISTS ${path})
    get_filename_component(name ${path} NAME_WE)
    string(REGEX REPLACE "^lib" "" name ${name})
    list(APPEND dependency_names ${name})
  endif()
endforeach()

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/stackbeat)
configure_file(cmake/stackbeat-config.cmake.in stackbeat-config.cmake @ONLY)
write_basic_package_version_file(stackbeat-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT stackbeat NAMESPACE stackbeat:: FILE stackbeat-targets.cmake
  DESTINATION ${package_directory})
install(FILES ${PROJECT_BINARY_DIR}/stackbeat-config.cmake
  ${PROJECT_BINARY_DIR}/stackbeat-config-version.cmake DESTINATION ${package_directory})

function(stackbeat_install_pc name description libs private_libs)
  file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/stackbeat.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# As one word, so that no tool can reorder its parts.
function(stackbeat_link_flags out name)
  set(${out} "-L\${libdir} -l${name}" PARENT_SCOPE)
  if(system_drops_unneeded)
    set(${out} "-L\${libdir} -Wl,--push-state,--no-as-needed,-l${name},--pop-state -l${name}"
      PARENT_SCOPE)
  endif()
endfunction()

if(NOT MSVC)
  get_target_property(static_flags stackbeat_static INTERFACE_LINK_OPTIONS)
  list(FILTER static_flags EXCLUDE REGEX NOTFOUND)
  list(TRANSFORM static_flags REPLACE "^LINKER:" "-Wl,")
  foreach(name IN LISTS dependency_names system_libraries)
    string(REGEX REPLACE "^([^-].*)" "-l\\1" flag ${name})
    string(REPLACE "-lThreads::Threads" "-pthread" flag ${flag})
    list(APPEND static_flags ${flag})
  endforeach()
  list(JOIN static_flags " " static_flags)
  if(STACKBEAT_LINK_CURL)
    set(private_packages libcurl)
  endif()

  stackbeat_link_flags(flags stackbeat)
  stackbeat_install_pc(stackbeat "${PROJECT_DESCRIPTION}" "${flags}" "${static_flags}")
  stackbeat_install_pc(stackbeat-static "${PROJECT_DESCRIPTION}, as an archive"
    "\${libdir}/libstackbeat.a ${static_flags}" "")
  if(TARGET stackbeat_static_allocator)
    get_target_property(wraps stackbeat_static_allocator INTERFACE_LINK_OPTIONS)
    string(REPLACE "LINKER:" "-Wl," wraps "${wraps}")
    stackbeat_install_pc(stackbeat-static-allocator "${PROJECT_DESCRIPTION}, for a static allocator"
      "\${libdir}/libstackbeat.a ${wraps} ${static_flags}" "")
  endif()
  if(TARGET stackbeat_hooks)
    stackbeat_link_flags(flags stackbeat-hooks)
    stackbeat_install_pc(stackbeat-hooks "${PROJECT_DESCRIPTION}, with heap and lock hooks"
      "${flags}" "")
  endif()
endif()

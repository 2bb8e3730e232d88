# "cpack" in the build directory makes a .deb.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The stackbeat maintainers")
set(CPACK_PACKAGE_DESCRIPTION
  "CPU, wall-clock, heap and lock profiles of C, C++ and Rust programs, written
as pprof or pushed to Pyroscope, Parca or an OpenTelemetry Collector. It needs
no root, no agent, no frame pointers and no source change.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# These are loaded at run time, where dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4 | libcurl3-gnutls, libdw1")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, libzstd1, liblzma5, libdebuginfod1")
# For linking the archive.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libiberty-dev, libprotobuf-c-dev, zlib1g-dev")
include(CPack)

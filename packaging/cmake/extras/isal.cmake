# ISA-L inflates gzip several times as fast as zlib, which is used where it is absent.
option(LEASETRACE_ISAL "Use ISA-L for gzip if it is installed" ON)
if(LEASETRACE_ISAL)
  pkg_check_modules(ISAL IMPORTED_TARGET libisal)
endif()
if(LEASETRACE_ISAL AND ISAL_FOUND)
  set_property(SOURCE parsers/input/codec_gzip.c APPEND PROPERTY COMPILE_DEFINITIONS HAVE_ISAL)
  target_link_libraries(leasetrace_parsers PUBLIC PkgConfig::ISAL)
endif()

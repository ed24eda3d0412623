# libleasetrace: the allocator and the checks behind include/leasetrace.h. Its sources are compiled
# a second time, so that the program does not pay for position-independent code.
include(GNUInstallDirs)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS core/*.c)
add_library(libleasetrace SHARED ${library_sources})
set(exports ${PROJECT_SOURCE_DIR}/core/api/exports.map)
set_target_properties(libleasetrace PROPERTIES OUTPUT_NAME leasetrace VERSION ${PROJECT_VERSION}
                      SOVERSION 0 LINK_DEPENDS ${exports})
target_include_directories(libleasetrace INTERFACE ${PROJECT_SOURCE_DIR}/core/api)
target_compile_options(libleasetrace PRIVATE -ffunction-sections -fdata-sections
                       -fno-semantic-interposition)
target_link_options(libleasetrace PRIVATE LINKER:--version-script=${exports} LINKER:--gc-sections)
# A sanitizer's runtime is supplied by the program, so only then may symbols be left open.
if(NOT LEASETRACE_SANITIZE)
  target_link_options(libleasetrace PRIVATE LINKER:--no-undefined)
endif()
target_link_libraries(libleasetrace PRIVATE PkgConfig::CORE Threads::Threads m)

# The .pc file finds the prefix from its own place, so it holds for any --prefix at install time.
file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pkgconfig_to_prefix ${pkgconfig_to_prefix})
file(RELATIVE_PATH prefix_to_include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(core/api/leasetrace.pc.in leasetrace.pc @ONLY)
install(TARGETS libleasetrace LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT library)
install(FILES core/api/leasetrace.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/leasetrace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT library)

if(LEASETRACE_TESTS)
  enable_testing()
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  add_executable(test_library tests/library/test_library.c)
  target_link_libraries(test_library PRIVATE libleasetrace PkgConfig::CMOCKA)
  add_test(NAME test_library COMMAND test_library)
  add_test(NAME turkish_locale COMMAND localedef -i tr_TR -f ISO-8859-9 ${PROJECT_BINARY_DIR}/tr_TR)
  set_tests_properties(turkish_locale PROPERTIES FIXTURES_SETUP locale)
  set_tests_properties(test_library PROPERTIES FIXTURES_REQUIRED locale
                       ENVIRONMENT LOCPATH=${PROJECT_BINARY_DIR})
  add_test(NAME library_install
           COMMAND ${PROJECT_SOURCE_DIR}/tests/library/install.sh ${PROJECT_BINARY_DIR}
                   ${CMAKE_C_COMPILER} ${LEASETRACE_SANITIZE})
endif()

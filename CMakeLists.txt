cmake_minimum_required(VERSION 3.18)
project(leasetrace VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A forensic and replay debugger for GPU schedulers")

set(LEASETRACE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(LEASETRACE_WERROR "Treat warnings as errors" OFF)
option(LEASETRACE_TESTS "Build the unit tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 17) # Only parsers/input/dom.cpp is C++.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
include(CheckIPOSupported)
check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE)

add_compile_definitions(_GNU_SOURCE LEASETRACE_VERSION="${PROJECT_VERSION}")
# Hooks share one signature and tables leave trailing fields zero, hence the two exceptions.
add_compile_options(-Wall -Wextra -Wshadow -Wvla
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
                    -Wformat-security -Wno-unused-parameter -Wno-missing-field-initializers
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. $<$<BOOL:${LEASETRACE_WERROR}>:-Werror>)
if(LEASETRACE_SANITIZE)
  add_compile_options(-fsanitize=${LEASETRACE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${LEASETRACE_SANITIZE})
endif()
# GCC clears a struct of a hundred bytes with `rep stos`, which is slow to start on x86.
include(CheckCCompilerFlag)
set(clear_by_vectors "-mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign")
check_c_compiler_flag(${clear_by_vectors} CAN_CLEAR_BY_VECTORS)
if(CAN_CLEAR_BY_VECTORS AND CMAKE_BUILD_TYPE STREQUAL Release)
  add_compile_options(${clear_by_vectors})
  add_link_options(${clear_by_vectors})
endif()
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(CORE REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(CASE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(PARSERS REQUIRED IMPORTED_TARGET libpcre2-8 zlib jansson expat libarchive libzstd
                  simdjson)
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)

include(packaging/cmake/Layers.cmake)

# Each layer may use those before it. scripts/lint holds the includes to that order.
add_layer(core PkgConfig::CORE Threads::Threads m)
add_layer(parsers leasetrace_core PkgConfig::PARSERS)
add_layer(case leasetrace_parsers PkgConfig::CASE)
add_layer(replay leasetrace_case)
add_layer(analysis leasetrace_replay)
add_layer(reports leasetrace_analysis)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(leasetrace ${cli_sources})
target_link_libraries(leasetrace PRIVATE leasetrace_reports PkgConfig::EDIT)

# Each file here adds one optional or separate thing to the build.
file(GLOB extras CONFIGURE_DEPENDS packaging/cmake/extras/*.cmake)
foreach(extra ${extras})
  include(${extra})
endforeach()

if(LEASETRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# The fuzz targets are one program. With LEASETRACE_FUZZ (and clang) libFuzzer drives it; in any
# other test build it only replays the seeds and the inputs that once crashed it.
option(LEASETRACE_FUZZ "Build leasetrace-fuzz with libFuzzer" OFF)
if(LEASETRACE_FUZZ OR LEASETRACE_TESTS)
  add_executable(leasetrace-fuzz tests/fuzz/targets.c tests/fuzz/target_logs.c)
  target_link_libraries(leasetrace-fuzz PRIVATE leasetrace_replay)
endif()
if(LEASETRACE_FUZZ)
  target_link_options(leasetrace-fuzz PRIVATE -fsanitize=fuzzer)
elseif(LEASETRACE_TESTS)
  enable_testing()
  target_sources(leasetrace-fuzz PRIVATE tests/fuzz/regress.c)
  file(GLOB kept_inputs CONFIGURE_DEPENDS tests/fuzz/seeds/* tests/fuzz/crashes/*)
  add_test(NAME fuzz_inputs COMMAND leasetrace-fuzz ${kept_inputs})
  set_tests_properties(fuzz_inputs PROPERTIES TIMEOUT 300) # some were endless loops
endif()

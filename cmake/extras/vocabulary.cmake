# The words that --anonymize leaves alone. What a parser says, or looks for, is public already.
embed_files(scheduler_words ${PROJECT_SOURCE_DIR}/reports/anonymize/words.txt)
file(GLOB_RECURSE speaking CONFIGURE_DEPENDS parsers/*.c replay/checks/*.c core/model/*.c)
set(own_words ${PROJECT_BINARY_DIR}/generated/own_words.inc)
set(script ${PROJECT_SOURCE_DIR}/cmake/OwnWords.cmake)
# The linter reads the sources without building them.
if(NOT EXISTS ${own_words})
  execute_process(COMMAND ${CMAKE_COMMAND} "-DSOURCES=${speaking}" -DOUTPUT=${own_words} -P ${script})
endif()
add_custom_command(OUTPUT ${own_words} DEPENDS ${script} ${speaking} VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DSOURCES=${speaking}" -DOUTPUT=${own_words} -P ${script}
                   COMMENT "Listing the words of the messages")
add_custom_target(own_words DEPENDS ${own_words})
add_dependencies(leasetrace_reports own_words)

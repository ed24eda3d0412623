# Run by CPack on the staged files: what Debian wants otherwise than a plain installation.
if(NOT CPACK_GENERATOR STREQUAL DEB)
  return()
endif()
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)

# Debian's zsh looks into site-functions only below /usr/local.
if(EXISTS ${share}/zsh/site-functions)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()
if(EXISTS ${share}/man/man1/leasetrace.1)
  execute_process(COMMAND gzip -9n ${share}/man/man1/leasetrace.1 COMMAND_ERROR_IS_FATAL ANY)
endif()

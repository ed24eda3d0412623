# A static library of every source file below a folder, linked to the libraries that follow.
function(add_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cpp)
  add_library(leasetrace_${folder} STATIC ${sources})
  target_link_libraries(leasetrace_${folder} PUBLIC ${ARGN})
endfunction()

# Writes generated/NAME.inc with the bytes of the files, one after another, for an array initialiser.
function(embed_files name)
  set(bytes "")
  foreach(path ${ARGN})
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," hex "${hex}")
    string(APPEND bytes "${hex}\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${name}.inc CONTENT "${bytes}")
endfunction()

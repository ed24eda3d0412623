# cmake -DSOURCES=FILE;... -DOUTPUT=FILE -P OwnWords.cmake
# Lists the words of the string literals in the sources, as an array initialiser. A word with a
# digit is left out, since an example such as gpu01 may be someone's host.
set(words "")
foreach(source ${SOURCES})
  file(READ ${source} code)
  string(REGEX REPLACE "#include[^\n]*|\\\\.|%[-.*0-9lz]*[a-z]|[][;]" " " code "${code}")
  string(REGEX MATCHALL "\"[^\"\n]*\"" literals "${code}")
  string(TOLOWER "${literals}" literals)
  string(REGEX MATCHALL "[a-z0-9]+" found "${literals}")
  string(REGEX MATCHALL "[a-z0-9]+(-[a-z0-9]+)+" hyphenated "${literals}")
  list(APPEND words ${found} ${hyphenated})
endforeach()
list(REMOVE_DUPLICATES words)
list(FILTER words EXCLUDE REGEX "[0-9]")
list(JOIN words "\",\n\"" lines)
file(WRITE ${OUTPUT} "\"${lines}\"\n")

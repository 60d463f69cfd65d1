# Writes a source file whose `function` returns the text of each file that matches `pattern`, so that
# the command needs no data folder. `key` is the part of a path that names it: STEM or FILENAME.
function(embed_texts output function key pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file ${files})
    cmake_path(GET file ${key} name)
    file(READ ${file} text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  string(REGEX MATCH "(.*)::(.*)" whole ${function})
  set(space ${CMAKE_MATCH_1})
  set(function ${CMAKE_MATCH_2})
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
#include <map>
#include <string>
namespace @space@ {
std::map<std::string, std::string> @function@() { return {@entries@}; }
}
]])
endfunction()

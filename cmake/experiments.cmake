# Writes the text of experiments/*.toml into a source file, so that the command needs no data folder.
function(embed_experiments output)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/experiments/*.toml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file ${files})
    cmake_path(GET file STEM name)
    file(READ ${file} text)
    string(APPEND entries "{\"${name}\", R\"toml(${text})toml\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
#include "experiment/plan.hpp"
std::map<std::string, std::string> reverie::shipped_texts() { return {@entries@}; }
]])
endfunction()

nanobind_add_module(_core NB_SUPPRESS_WARNINGS bindings.cpp)
target_link_libraries(_core PRIVATE reverie_command)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION reverie)
  install(TARGETS reverie_cli RUNTIME DESTINATION reverie_launcher)
  return()
endif()

# build/python is the package as a wheel would install it, for PYTHONPATH.
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY reverie)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} reverie*/*.py)
foreach(file ${files})
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${CMAKE_CURRENT_BINARY_DIR}/${file} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/reverie
  ${CMAKE_CURRENT_BINARY_DIR}/reverie_launcher/reverie SYMBOLIC)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(reverie_command OBJECT ${sources})
target_compile_options(reverie_command PRIVATE -O1)  # Parsing flags takes no time; compiling does.
target_link_libraries(reverie_command PUBLIC reverie_core reverie_settings)

add_executable(reverie_cli main.cpp)
set_target_properties(reverie_cli PROPERTIES OUTPUT_NAME reverie)
target_link_libraries(reverie_cli PRIVATE reverie_command)
if(REVERIE_MPI)
  add_dependencies(reverie_cli reverie_mpi)
  set_property(TARGET reverie_cli APPEND PROPERTY BUILD_RPATH ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()

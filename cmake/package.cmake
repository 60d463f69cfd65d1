# What other projects link, whether they install Reverie or fetch it: one shared library, so that
# they need none of its dependencies' headers or flags.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(reverie SHARED $<TARGET_OBJECTS:reverie_command>)
target_link_libraries(reverie PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,reverie_core>)
target_include_directories(reverie INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(reverie INTERFACE cxx_std_20)
add_library(reverie::reverie ALIAS reverie)

# For reverie/method.hpp, which hands out LibTorch's tensors and the library's own parts.
set(parts ${CMAKE_INSTALL_INCLUDEDIR}/reverie/parts)
add_library(reverie_method INTERFACE)
target_include_directories(reverie_method SYSTEM INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src> $<INSTALL_INTERFACE:${parts}>)
# As a flag, since CMake refuses to export a folder inside the checkout, where .env/ is.
target_compile_options(reverie_method INTERFACE "-isystem${REVERIE_TORCH_INCLUDE}")
target_link_libraries(reverie_method INTERFACE reverie ${REVERIE_TORCH_CPU} ${REVERIE_C10})
set_target_properties(reverie_method PROPERTIES EXPORT_NAME method)
add_library(reverie::method ALIAS reverie_method)

# So that the installed files find LibTorch where the build did.
set_target_properties(reverie reverie_cli PROPERTIES
  INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR};${torch_libraries}")
install(TARGETS reverie reverie_method EXPORT reverie)
install(TARGETS reverie_cli)
if(REVERIE_MPI)
  install(TARGETS reverie_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/src/ DESTINATION ${parts} FILES_MATCHING PATTERN *.hpp)

set(config ${CMAKE_INSTALL_LIBDIR}/cmake/reverie)
install(EXPORT reverie NAMESPACE reverie:: FILE reverieConfig.cmake DESTINATION ${config})
write_basic_package_version_file(reverieConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/reverieConfigVersion.cmake DESTINATION ${config})

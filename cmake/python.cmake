# Finds Python and nanobind and, under pip, the LibTorch inside the installed torch.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

function(folder_of_package package result)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
      "import importlib.util as u; print(u.find_spec('${package}').submodule_search_locations[0])"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${result} ${folder} PARENT_SCOPE)
endfunction()

folder_of_package(nanobind nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)
if(SKBUILD)
  folder_of_package(torch torch_folder)
  list(PREPEND CMAKE_PREFIX_PATH ${torch_folder})
endif()

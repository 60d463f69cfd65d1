# The Python module for one interpreter, on the shared library that `make` has built.
cmake_minimum_required(VERSION 4.4)
project(reverie_module LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS ../python/bindings.cpp)
target_include_directories(_core PRIVATE ../include ../src ../.env/include)
target_link_libraries(_core PRIVATE ${REVERIE_LIBRARY})

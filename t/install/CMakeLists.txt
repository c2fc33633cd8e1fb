# A user's project. check.sh copies it out of the tree, with its sources.
cmake_minimum_required(VERSION 3.21)
project(user LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)
if(WITH_NVCC)
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 17)
else()
  set_source_files_properties(shapes.cu PROPERTIES LANGUAGE C)
  set_source_files_properties(classes.cu main.cu scene.cu PROPERTIES LANGUAGE CXX)
endif()

if(FETCH)
  include(fetch.cmake)
  # For the programs that are slow to compile.
  set(if_asked EXCLUDE_FROM_ALL)
else()
  find_package(vtfix 3 QUIET)
  if(vtfix_FOUND)
    message(FATAL_ERROR "vtfix ${vtfix_VERSION} was taken for version 3")
  endif()
  find_package(vtfix 1.1 REQUIRED)
endif()

add_executable(shapes main.c shapes.cu)
target_link_libraries(shapes PRIVATE vtfix::vtfix m)

add_executable(classes ${if_asked} classes.cu)
target_link_libraries(classes PRIVATE vtfix::vtfix)

if(WITH_SCAN)
  vtfix_scan(shapes)

  add_library(scene scene.cu)
  vtfix_scan(scene)
  target_link_libraries(scene PUBLIC vtfix::vtfix)
  add_executable(render main.cu)
  target_link_libraries(render PRIVATE scene)
  set_target_properties(scene render PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(WITH_NVCC)
  add_executable(compare ${if_asked} compare.cu)
  target_compile_options(compare PRIVATE --expt-relaxed-constexpr)
  target_link_libraries(compare PRIVATE vtfix::vtfix)
endif()

install(TARGETS shapes RUNTIME DESTINATION bin)
install(IMPORTED_RUNTIME_ARTIFACTS vtfix::vtfix LIBRARY DESTINATION lib)

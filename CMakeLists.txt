# For FetchContent and add_subdirectory. While CMake configures, this builds a copy of the sources
# with configure and make, installs it in the build tree, and reads the package that is installed.
cmake_minimum_required(VERSION 3.20)

cmake_path(IS_PREFIX CMAKE_CURRENT_SOURCE_DIR "${CMAKE_CURRENT_BINARY_DIR}" is_in_source)
if(is_in_source OR CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  message(FATAL_ERROR "This file is for other projects, which build outside vtfix's directory. "
    "To build vtfix itself, run ./configure and make, as in docs/building.md.")
elseif(TARGET vtfix::vtfix)
  return()
endif()

set(copy "${CMAKE_CURRENT_BINARY_DIR}/copy")
set(staged "${copy}/staged")

# Leaves what the command printed in `output`.
function(_vtfix_run directory program)
  execute_process(COMMAND env -u MAKEFLAGS ${program} ${ARGN} WORKING_DIRECTORY "${directory}"
    RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE errors)
  if(NOT status EQUAL 0)
    string(REPLACE "\n" "\n " errors "${errors}")
    message(FATAL_ERROR "vtfix: ${program} failed in ${directory}:\n ${errors}\n"
      "VTFIX_CONFIGURE_FLAGS is a list of options for its configure.")
  endif()
  set(output "${output}" PARENT_SCOPE)
endfunction()

# The library is C, so CXX is only nvcc's host compiler. configure finds whatever is empty.
set(options --prefix=/usr --libdir=/usr/lib --with-libdw --without-mpi --disable-examples
  --disable-device-programs --disable-dependency-tracking "CXX=${CMAKE_CUDA_HOST_COMPILER}")
string(STRIP "${CMAKE_C_COMPILER} ${CMAKE_C_COMPILER_ARG1}" cc)
list(APPEND options "CC=${cc}")
if(CMAKE_CUDA_COMPILER MATCHES "/nvcc$")
  list(APPEND options "NVCC=${CMAKE_CUDA_COMPILER}")
elseif(CMAKE_CUDA_COMPILER_TOOLKIT_ROOT)
  list(APPEND options "--with-cuda=${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}")
elseif(CUDAToolkit_NVCC_EXECUTABLE)
  list(APPEND options "NVCC=${CUDAToolkit_NVCC_EXECUTABLE}")
elseif(CUDAToolkit_ROOT)
  list(APPEND options "--with-cuda=${CUDAToolkit_ROOT}")
endif()
list(APPEND options ${VTFIX_CONFIGURE_FLAGS})

if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/.git")
  _vtfix_run("${CMAKE_CURRENT_SOURCE_DIR}" git -c core.quotePath=false ls-files)
  string(REGEX MATCHALL "[^\n]+" files "${output}")
else()
  file(GLOB_RECURSE files RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *)
endif()
set_property(DIRECTORY PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})

# Times would not do: another release's files may be older than this one's build.
set(inputs "${options}")
foreach(file IN LISTS files)
  file(SHA1 "${CMAKE_CURRENT_SOURCE_DIR}/${file}" sum)
  string(SHA1 inputs "${inputs} ${file} ${sum}")
endforeach()

if(NOT EXISTS "${staged}/${inputs}")
  message(STATUS "vtfix: building in ${copy}")
  file(REMOVE_RECURSE "${copy}")
  foreach(file IN LISTS files)
    cmake_path(GET file PARENT_PATH directory)
    file(COPY "${file}" DESTINATION "${copy}/${directory}"
      FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  endforeach()
  if(NOT EXISTS "${copy}/configure")
    _vtfix_run("${copy}" ./bootstrap)
  endif()
  _vtfix_run("${copy}" ./configure ${options})
  string(REGEX MATCH "back ends: *([^\n]*)" output "${output}")
  message(STATUS "vtfix: the back ends are ${CMAKE_MATCH_1}")

  # Unpacking may give a tarball's files new times, and make would then ask for the Autotools.
  set(make make ACLOCAL=: AUTOCONF=: AUTOHEADER=: AUTOMAKE=:)
  cmake_host_system_information(RESULT jobs QUERY NUMBER_OF_LOGICAL_CORES)
  if("$ENV{CMAKE_BUILD_PARALLEL_LEVEL}")
    set(jobs "$ENV{CMAKE_BUILD_PARALLEL_LEVEL}")
  endif()
  # The sources may have come with an earlier build's objects.
  _vtfix_run("${copy}" ${make} clean)
  _vtfix_run("${copy}" ${make} -j${jobs})

  # libtool cannot install to a path that has a space.
  _vtfix_run("${copy}" mktemp -d)
  string(STRIP "${output}" temporary)
  _vtfix_run("${copy}" ${make} install "DESTDIR=${temporary}")
  file(COPY "${temporary}/usr" DESTINATION "${staged}")
  file(REMOVE_RECURSE "${temporary}")
  file(TOUCH "${staged}/${inputs}")
endif()

include("${staged}/usr/lib/cmake/vtfix/vtfix-config.cmake")
set_property(TARGET vtfix::vtfix PROPERTY IMPORTED_GLOBAL TRUE)

if(NOT CMAKE_CROSSCOMPILING AND NOT TERCEL_SANITIZE)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(NOT MPI_CXX_FOUND)
  return()
endif()

# It takes Tercel's own symbols from the program that loads it, so it has core's headers but does not link it.
add_library(tercel_mpi MODULE module.cpp)
target_include_directories(tercel_mpi PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tercel_mpi PRIVATE fmt::fmt MPI::MPI_CXX)
set_target_properties(tercel_mpi PROPERTIES CXX_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS tercel_mpi DESTINATION lib/tercel)

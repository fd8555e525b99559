# Cross-compiles for 64-bit Arm Linux, such as a Raspberry Pi, with conda-forge's gxx_impl_linux-aarch64 or a
# distribution's g++-aarch64-linux-gnu, whichever is first on the PATH.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
find_program(CMAKE_CXX_COMPILER NAMES aarch64-conda-linux-gnu-g++ aarch64-linux-gnu-g++ NAMES_PER_DIR REQUIRED)
string(REGEX REPLACE "g\\+\\+$" gcc CMAKE_C_COMPILER ${CMAKE_CXX_COMPILER})

# The emulator takes the C and C++ libraries from where the compiler does.
foreach(library c.so.6 stdc++.so.6)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=lib${library}
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(GET path PARENT_PATH folder_of_${library})
endforeach()

# The Cortex-A53 of a Pi 3 or Zero 2 has the fewest extensions: what runs there runs on the rest.
set(CMAKE_CROSSCOMPILING_EMULATOR
  qemu-aarch64 -cpu cortex-a53 -L ${folder_of_c.so.6}/.. -E LD_LIBRARY_PATH=${folder_of_stdc++.so.6})

# Cross-compiles for 64-bit Raspberry Pi OS, with conda-forge's gxx_impl_linux-aarch64 or a distribution's
# g++-aarch64-linux-gnu.

set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
set(debian_architecture arm64)
include(${CMAKE_CURRENT_LIST_DIR}/raspberry-pi.cmake)

find_program(CMAKE_CXX_COMPILER NAMES aarch64-conda-linux-gnu-g++ aarch64-linux-gnu-g++
  HINTS ${tercel_cache}/aarch64/bin REQUIRED)
# conda-forge's compiler does not know Debian's folders for each architecture.
set(CMAKE_CXX_FLAGS_INIT "-idirafter ${TERCEL_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -Wno-psabi")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-B${pi_libraries} -Wl,-rpath-link,${pi_libraries} -static-libstdc++")
# The Pi's libstdc++ is older than this compiler's. It comes first, and the compiler's archive fills in what it lacks.
# Taking everything from the archive would double the program's size.
set(CMAKE_CXX_STANDARD_LIBRARIES_INIT ${pi_libraries}/libstdc++.so.6)

# The Cortex-A53 of a Pi 3 or Zero 2 has the fewest extensions: what runs there runs on the rest.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a53 -L ${TERCEL_SYSROOT})

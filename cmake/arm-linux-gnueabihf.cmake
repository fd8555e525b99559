# Cross-compiles for 32-bit Raspberry Pi OS on a Pi 2 or later. Neither Debian 12 nor conda-forge has a GCC for that
# which knows C++23, so this takes Clang, with the Pi's own libstdc++ and LLVM's OpenMP library.

set(CMAKE_SYSTEM_PROCESSOR armv7l)
set(CMAKE_LIBRARY_ARCHITECTURE arm-linux-gnueabihf)
set(debian_architecture armhf)
include(${CMAKE_CURRENT_LIST_DIR}/raspberry-pi.cmake)

set(CMAKE_CXX_COMPILER clang++-22)
set(CMAKE_CXX_COMPILER_TARGET arm-linux-gnueabihf)
set(CMAKE_CXX_FLAGS_INIT "-march=armv7-a -mfpu=neon-vfpv4 -mthumb")
set(CMAKE_LINKER_TYPE LLD)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-fuse-ld=lld -L${TERCEL_SYSROOT}/usr/lib/llvm-19/lib")
# libgcc has Clang's conversion from double to _Float16 under another name.
string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT " -Wl,--defsym=__aeabi_d2h=__gnu_d2h_ieee")

set(CMAKE_CROSSCOMPILING_EMULATOR qemu-arm -cpu cortex-a7 -L ${TERCEL_SYSROOT})

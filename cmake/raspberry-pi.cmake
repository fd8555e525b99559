# What the toolchain files share. TERCEL_SYSROOT, a CMake or environment variable, names a folder with the Pi's
# libraries and their headers. By default it is the one that tools/cross.sh makes for `debian_architecture`.

set(CMAKE_SYSTEM_NAME Linux)

if(DEFINED ENV{XDG_CACHE_HOME})
  set(tercel_cache $ENV{XDG_CACHE_HOME}/tercel)
else()
  set(tercel_cache $ENV{HOME}/.cache/tercel)
endif()
if(NOT TERCEL_SYSROOT AND DEFINED ENV{TERCEL_SYSROOT})
  set(TERCEL_SYSROOT $ENV{TERCEL_SYSROOT})
elseif(NOT TERCEL_SYSROOT)
  set(TERCEL_SYSROOT ${tercel_cache}/sysroot-${debian_architecture}-trixie)
endif()
if(NOT EXISTS ${TERCEL_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE})
  message(FATAL_ERROR "${TERCEL_SYSROOT} has no headers for ${CMAKE_LIBRARY_ARCHITECTURE}. "
    "Run tools/cross.sh, or name your own copy of a Pi's files in TERCEL_SYSROOT.")
endif()
set(TERCEL_SYSROOT ${TERCEL_SYSROOT} CACHE PATH "The Pi's libraries and their headers")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TERCEL_SYSROOT)

set(CMAKE_SYSROOT ${TERCEL_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(pi_libraries ${TERCEL_SYSROOT}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${TERCEL_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${pi_libraries}/pkgconfig:${TERCEL_SYSROOT}/usr/share/pkgconfig)
# This machine's folders mean nothing on the Pi.
set(CMAKE_SKIP_BUILD_RPATH ON)

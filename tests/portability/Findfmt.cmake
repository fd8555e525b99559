# Builds fmt from its headers. Keeping the inline functions of one file makes a library of them, which spares every
# other file the seconds that header-only use would cost.

file(CONFIGURE OUTPUT fmt.cpp CONTENT "#define FMT_HEADER_ONLY\n#include <fmt/format.h>\n")
add_library(fmt STATIC ${CMAKE_CURRENT_BINARY_DIR}/fmt.cpp)
target_compile_options(fmt PRIVATE -O0 -fkeep-inline-functions)
add_library(fmt::fmt ALIAS fmt)
set(fmt_FOUND TRUE)

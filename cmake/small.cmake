# Keeps the runtime-only program small.

# With no modules to call the program's symbols, the linker may drop those that it does not use.
set_target_properties(tercel_core PROPERTIES INTERFACE_LINK_OPTIONS LINKER:--gc-sections)

# Code that runs before the first frame, and not for each, is optimised for size.
set(for_size $<$<CONFIG:Release>:-Os> -ffunction-sections)
get_target_property(sources tercel_core SOURCES)
list(FILTER sources INCLUDE REGEX "^(base|graph|io|ops|passes|plan)/")
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/core/)
set_property(SOURCE ${sources} TARGET_DIRECTORY tercel_core APPEND PROPERTY COMPILE_OPTIONS ${for_size})
foreach(target tercel tercel_csv)
  target_compile_options(${target} PRIVATE ${for_size})
endforeach()

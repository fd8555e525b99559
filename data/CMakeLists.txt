find_package(JPEG REQUIRED)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)
pkg_check_modules(exif REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(spng REQUIRED IMPORTED_TARGET spng)
find_library(CSV_LIBRARY csv REQUIRED)

# These loop over pixels, and -O2 would not vectorise them.
set_source_files_properties(loader/augment.cpp loader/warp.cpp sim/camera.cpp sim/render/renderer.cpp
  sim/render/texture.cpp PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3;-fno-trapping-math>")
# With no fused multiply-add, every processor rounds it alike.
set_source_files_properties(image/kernels/table.cpp image/radon.cpp
  PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>;-ffp-contract=off")

tercel_part(image
  SOURCES
    image/codec.cpp image/draw.cpp image/image.cpp image/jpeg.cpp image/lens.cpp image/listing.cpp image/mask.cpp
    image/mask_codec.cpp
    image/colour_rule.cpp image/isa.cpp image/preprocess.cpp image/radon.cpp image/resampler.cpp
    image/resize_weights.cpp
  USES tercel_core
  PRIVATE JPEG::JPEG PkgConfig::stb PkgConfig::exif PkgConfig::spng)

# Preprocessing's kernels, once for each instruction set, as core's are.
function(tercel_frame_kernels space)
  add_library(tercel_kernels_frame_${space} OBJECT image/kernels/table.cpp)
  target_include_directories(tercel_kernels_frame_${space} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(tercel_kernels_frame_${space} PRIVATE TERCEL_ISA=${space})
  target_compile_options(tercel_kernels_frame_${space} PRIVATE ${ARGN})
  target_sources(tercel_image PRIVATE $<TARGET_OBJECTS:tercel_kernels_frame_${space}>)
endfunction()

tercel_frame_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  tercel_frame_kernels(avx2 -mavx2)
endif()

tercel_part(csv SOURCES csv/csv_table.cpp csv/csv_writer.cpp USES tercel_image PRIVATE ${CSV_LIBRARY})

if(TERCEL_RUNTIME_ONLY)
  return()
endif()

pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
find_package(GIF REQUIRED)

tercel_part(data
  SOURCES
    dataset/cifar.cpp dataset/class_folders.cpp dataset/dataset.cpp dataset/dronet_rides.cpp dataset/image_locator.cpp
    dataset/label_book.cpp dataset/label_tables.cpp dataset/layouts.cpp dataset/line_lists.cpp dataset/mask_coding.cpp
    dataset/mask_layouts.cpp dataset/path_fingerprints.cpp dataset/pose_columns.cpp dataset/split.cpp
    dataset/summary.cpp
    loader/augment.cpp loader/cached_dataset.cpp loader/frame_cache.cpp loader/frame_decoder.cpp
    loader/label_mirror.cpp loader/loader.cpp loader/options.cpp loader/pixel_store.cpp loader/sampler.cpp
    loader/warp.cpp
    report/axis.cpp report/confusion.cpp report/gif.cpp report/html.cpp report/plots.cpp report/report.cpp
  USES tercel_csv tercel_image
  PRIVATE PkgConfig::xxhash GIF::GIF)

tercel_part(sim
  SOURCES
    sim/camera.cpp sim/expert.cpp sim/free_space.cpp sim/vehicle.cpp sim/walker.cpp sim/world.cpp
    sim/corridor/corridor.cpp sim/corridor/corridor_data.cpp sim/corridor/floor_plan.cpp sim/corridor/furniture.cpp
    sim/corridor/palette.cpp
    sim/render/patterns.cpp sim/render/renderer.cpp sim/render/scene.cpp sim/render/texture.cpp
  USES tercel_data)

tercel_tests(frame SOURCES preprocess_test.cpp radon_test.cpp resampler_test.cpp USES tercel_image)
if(TERCEL_RUNTIME_ONLY)
  return()
endif()

tercel_tests(data
  SOURCES
    augment_test.cpp cache_test.cpp codec_test.cpp csv_test.cpp layouts_test.cpp loader_test.cpp masks_test.cpp
    pose_labels_test.cpp real_data_test.cpp report_test.cpp split_test.cpp windows_test.cpp
  USES tercel_data)
tercel_tests(sim SOURCES sim/corridor_test.cpp sim/renderer_test.cpp USES tercel_sim)

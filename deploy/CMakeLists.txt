tercel_part(deploy
  SOURCES
    predict/batches.cpp
    predict/decode.cpp predict/feature_maps.cpp predict/frame_split.cpp predict/predictions.cpp predict/predictor.cpp
  USES tercel_image)
# It loops over pixels, and -O2 would not vectorise it.
set_source_files_properties(predict/decode.cpp PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3;-fno-trapping-math>")

tercel_part(flight
  SOURCES
    flight/autopilot.cpp flight/loop.cpp flight/mission.cpp flight/pace.cpp flight/recorder.cpp flight/safety.cpp
    policies/blind.cpp policies/lanes.cpp policies/published.cpp policies/reckoning.cpp policies/surroundings.cpp
  USES tercel_csv tercel_deploy)

if(TERCEL_RUNTIME_ONLY)
  return()
endif()

tercel_part(rehearsal
  SOURCES simulated/episode.cpp simulated/flight_report.cpp simulated/sim_link.cpp
  USES tercel_flight tercel_sim)

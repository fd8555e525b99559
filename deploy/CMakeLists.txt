tercel_part(deploy
  SOURCES predict/frame_split.cpp predict/predictions.cpp predict/predictor.cpp
  USES tercel_image)

tercel_part(flight
  SOURCES
    flight/autopilot.cpp flight/loop.cpp flight/mission.cpp flight/pace.cpp flight/recorder.cpp flight/safety.cpp
    policies/blind.cpp policies/lanes.cpp policies/published.cpp policies/reckoning.cpp policies/surroundings.cpp
  USES tercel_deploy tercel_data)

tercel_part(rehearsal
  SOURCES simulated/episode.cpp simulated/flight_report.cpp simulated/sim_link.cpp
  USES tercel_flight tercel_sim)

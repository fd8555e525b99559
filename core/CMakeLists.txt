tercel_part(core
  SOURCES base/config.cpp base/files.cpp base/json.cpp base/text.cpp base/threads.cpp
  USES fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)

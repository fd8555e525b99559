tercel_part(deploy SOURCES predict/predictions.cpp predict/predictor.cpp USES tercel_image)

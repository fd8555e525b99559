tercel_part(layers SOURCES layers.cpp losses.cpp residual.cpp USES tercel_core)

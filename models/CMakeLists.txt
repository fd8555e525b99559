tercel_part(models SOURCES dronet.cpp networks.cpp pmtd.cpp resnet8.cpp USES tercel_layers)

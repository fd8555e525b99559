tercel_part(models
  SOURCES alexnet.cpp cnn.cpp cnn3d.cpp deeplab.cpp dronet.cpp fcnn.cpp heads.cpp imported.cpp layer_list.cpp
          layer_types.cpp lraspp.cpp mavnet.cpp mobilenet.cpp mobilenet_v2.cpp mobilenet_v3.cpp networks.cpp
          pmtd.cpp pose.cpp resnet8.cpp tiny_dronet.cpp
  USES tercel_interchange tercel_layers)

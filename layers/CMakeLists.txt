tercel_part(layers
  SOURCES aspp.cpp conv_block.cpp gru.cpp inception.cpp inverted_residual.cpp layers.cpp losses.cpp residual.cpp
  USES tercel_core)

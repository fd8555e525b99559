#pragma once

#include <string>
#include <vector>

// The classes of public data sets, by the values that stand for them in their files.

namespace tercel {

inline std::vector<std::string> voc_classes() {
  return {"background", "aeroplane", "bicycle",     "bird",  "boat",        "bottle", "bus",
          "car",        "cat",       "chair",       "cow",   "diningtable", "dog",    "horse",
          "motorbike",  "person",    "pottedplant", "sheep", "sofa",        "train",  "tvmonitor"};
}

// By label id. Those that the benchmark leaves out have no name, and the rest are in the order of the 19 train ids.
inline std::vector<std::string> cityscapes_classes() {
  return {"",
          "",
          "",
          "",
          "",
          "",
          "",
          "road",
          "sidewalk",
          "",
          "",
          "building",
          "wall",
          "fence",
          "",
          "",
          "",
          "pole",
          "",
          "traffic light",
          "traffic sign",
          "vegetation",
          "terrain",
          "sky",
          "person",
          "rider",
          "car",
          "truck",
          "bus",
          "",
          "",
          "train",
          "motorcycle",
          "bicycle"};
}

inline std::vector<std::string> cifar10_classes() {
  return {"airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"};
}

}  // namespace tercel

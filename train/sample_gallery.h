#pragma once

#include "data/report/report.h"
#include "train/evaluation.h"

namespace tercel {

// Adds pictures of a head's worst samples, as the network sees them, and for a map some typical ones first.
void add_gallery(Report& report, const HeadResult& result, const CachedDataset& data, Subset subset,
                 Predictor& predictor);

}  // namespace tercel

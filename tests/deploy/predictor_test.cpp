#include "deploy/predict/predictor.h"

#include "core/base/random.h"
#include "core/ops/ops.h"
#include "deploy/predict/decode.h"
#include "tests/support/support.h"

namespace tercel {
namespace {

// Its three classes are the colours of a coarse copy of the picture.
Model colour_model() {
  Model model{.preprocessing = R"({"size": [40, 24]})",
              .heads = {{"mask", Head::Type::segmentation, {"mask"}, {"red", "green", "blue"}}}};
  const Tensor levels = from_pixels(model.graph.input(image_input, {any_batch, 24, 40, 3}, DType::u8), {1}, {0});
  model.graph.output("mask", resize_like(sqrt(resize(levels, 4, 6)), levels));
  return model;
}

TEST(Predictor, GivesTheMaskOfTheLogitsThatItWouldGiveIfAsked) {
  Predictor of_masks(colour_model(), {.batch = 2}), of_logits(colour_model(), {.batch = 2, .logits = true});
  for (Predictor* predictor : {&of_masks, &of_logits}) {
    Random random(0);
    for (int sample = 0; sample < 2; ++sample) {
      for (uint8_t& value : predictor->pixels(sample)) value = random.integer(0, 255);
    }
    predictor->run();
  }
  for (int sample = 0; sample < 2; ++sample) {
    const OutputMap mask = of_masks.map(0, sample), logits = of_logits.map(0, sample);
    EXPECT_THAT(mask.values, testing::IsEmpty());
    EXPECT_THAT(likeliest_classes(logits, mask.columns, mask.rows).pixels(), testing::ElementsAreArray(mask.mask));
    std::vector<float> from_mask(3), from_logits(3);
    class_shares(mask, from_mask);
    class_shares(logits, from_logits);
    EXPECT_EQ(from_mask, from_logits);
  }
}

}  // namespace
}  // namespace tercel

#include "train/export.h"

#include "core/base/error.h"
#include "core/base/random.h"
#include "core/passes/passes.h"
#include "deploy/predict/predictor.h"

namespace tercel {

ExportResult export_model(const Model& model, const fs::path& file, int threads) {
  constexpr double tolerance = 1e-3;
  const std::string bytes = encode_model(model);
  Predictor predictor(decode_model(bytes), {.threads = threads});
  Random random(0);
  for (uint8_t& value : predictor.pixels(0)) value = random.integer(96, 160);
  predictor.run();
  const Values expected = evaluate(lower(bind_shapes(model.graph, 1), Mode::inference),
                                   {{image_input, Array(predictor.program().input(image_input))}});

  ExportResult result{bytes.size()};
  for (size_t head = 0; head < predictor.heads().size(); ++head) {
    const std::string& name = predictor.heads()[head].name;
    const std::span wanted = expected.at(name).as<double>();
    for (size_t i = 0; i < wanted.size(); ++i) {
      const float found = predictor.output(head)[i];
      const double difference = std::abs(found - wanted[i]) / std::max(1.0, std::abs(wanted[i]));
      if (!(difference <= tolerance))
        throw Error("{}: not written: its output '{}' would be {} where the source gives {}", file.string(), name,
                    found, wanted[i]);
      result.difference = std::max(result.difference, difference);
    }
  }
  write_file(file, bytes);
  return result;
}

}  // namespace tercel

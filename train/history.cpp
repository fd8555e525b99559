#include "train/history.h"

#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/json.h"
#include "data/csv/csv_writer.h"

namespace tercel {
namespace {

// JSON writes NaN as null.
double number(const Json& json) { return json.is_null() ? std::nan("") : json.get<double>(); }

}  // namespace

size_t History::best_epoch() const {
  size_t best = epochs.size() - 1;
  for (size_t i = best; i-- > 0;) {
    if (epochs[i].can_be_best && epochs[i].validation_cost <= epochs[best].validation_cost) best = i;
  }
  return best;
}

std::string History::to_json() const {
  Json list = Json::array();
  for (const EpochRecord& epoch : epochs) {
    Json metrics = Json::object();
    for (const Metric& metric : epoch.metrics) metrics[metric.name] = metric.value;
    list.push_back({{"learning_rate", epoch.learning_rate},
                    {"train_loss", epoch.train_loss},
                    {"validation_loss", epoch.validation_loss},
                    {"validation_cost", epoch.validation_cost},
                    {"can_be_best", epoch.can_be_best},
                    {"metrics", metrics}});
  }
  return json_text({{"step", step}, {"data_fingerprint", data_fingerprint}, {"loss_sum", loss_sum}, {"epochs", list}});
}

History History::from_json(std::string_view text) {
  const Json json = parse_json(text);
  try {
    History history{json.at("step").get<int64_t>(), json.at("data_fingerprint").get<uint64_t>(),
                    number(json.at("loss_sum"))};
    for (const Json& epoch : json.at("epochs")) {
      EpochRecord record{number(epoch.at("learning_rate")), number(epoch.at("train_loss")),
                         number(epoch.at("validation_loss")), number(epoch.at("validation_cost")),
                         epoch.at("can_be_best").get<bool>()};
      for (const auto& item : epoch.at("metrics").items()) record.metrics.push_back({item.key(), number(item.value())});
      history.epochs.push_back(std::move(record));
    }
    return history;
  } catch (const Json::exception& error) {
    throw InputError("its history is damaged: {}", error.what());
  }
}

std::string History::to_csv() const {
  std::vector<std::string> header{"epoch", "learning_rate", "train_loss", "validation_loss"};
  for (const Metric& metric : epochs.empty() ? Metrics() : epochs.front().metrics) header.push_back(metric.name);
  std::string text = csv_line(header);
  for (size_t i = 0; i < epochs.size(); ++i) {
    const EpochRecord& epoch = epochs[i];
    std::vector<std::string> cells{std::to_string(i + 1), csv_number(epoch.learning_rate), csv_number(epoch.train_loss),
                                   csv_number(epoch.validation_loss)};
    for (const Metric& metric : epoch.metrics) cells.push_back(csv_number(metric.value));
    text += csv_line(cells);
  }
  return text;
}

}  // namespace tercel

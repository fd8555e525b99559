#include "data/loader/sampler.h"

#include <cmath>
#include <map>
#include <numeric>

#include "core/base/error.h"
#include "data/dataset/label_book.h"

namespace tercel {

Sampler::Sampler(const Dataset& dataset, const std::string& balance) : size_(dataset.train.size()) {
  if (size_ == 0) throw InputError("the data has no samples to train on");
  if (balance.empty()) {
    drawn_once_.resize(size_);
    std::iota(drawn_once_.begin(), drawn_once_.end(), 0);
    return;
  }
  const size_t label = at_place("data.balance", [&] { return find_label(dataset.labels, balance); });
  if (dataset.labels[label].kind == LabelSpec::Kind::mask)
    throw InputError("data.balance: '{}' is a mask; to weigh its classes, set 'balance' in its head", balance);
  if (dataset.labels[label].is_number()) {
    throw InputError("data.balance: '{}' is a number; only a flag or a category can be balanced", balance);
  }
  std::map<float, std::vector<size_t>> by_value;
  for (size_t i = 0; i < size_; ++i) {
    const float value = dataset.train[i].labels[label];
    (std::isnan(value) ? drawn_once_ : by_value[value]).push_back(i);
  }
  for (auto& [value, samples] : by_value) samples_by_value_.push_back(std::move(samples));
}

std::vector<size_t> Sampler::draw_epoch(Random random) const {
  std::vector<size_t> order = drawn_once_;
  // Dealing from shuffled piles in turn repeats a sample only when its whole pile has been seen.
  std::vector<std::vector<size_t>> piles = samples_by_value_;
  random.shuffle(piles);
  for (std::vector<size_t>& pile : piles) random.shuffle(pile);
  for (size_t dealt = 0; order.size() < size_; ++dealt) {
    const std::vector<size_t>& pile = piles[dealt % piles.size()];
    order.push_back(pile[dealt / piles.size() % pile.size()]);
  }
  random.shuffle(order);
  return order;
}

}  // namespace tercel

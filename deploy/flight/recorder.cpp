#include "deploy/flight/recorder.h"

#include <utility>

#include "core/base/error.h"
#include "data/csv/csv_writer.h"
#include "data/image/codec.h"

namespace tercel {
namespace {

// Making the folder is what claims its number, so two recorders never share one.
fs::path make_flight_folder(const fs::path& parent) {
  std::error_code error;
  fs::create_directories(parent, error);
  for (int number = 1; !error; ++number) {
    fs::path folder = parent / fmt::format("flight_{:04}", number);
    if (fs::create_directory(folder, error)) return folder;
  }
  throw InputError("{}: cannot record here: {}", parent.string(), error.message());
}

void add_command(std::vector<std::string>& cells, const Command& command, bool given) {
  for (const float value : {command.forward, command.left, command.up, command.yaw_rate})
    cells.push_back(given ? csv_number(value) : "");
}

}  // namespace

Recorder::Recorder(const fs::path& parent, const std::vector<Need>& outputs, bool patient)
    : folder_(make_flight_folder(parent)), patient_(patient) {
  // A model's outputs carry a prefix, so that no task can take them for labels.
  std::vector<std::string> header{"image", "sequence", "time", "state", "height", "battery"};
  for (const std::string prefix : {"sent.", "pilot."}) {
    for (const char* axis : {"forward", "left", "up", "yaw_rate"}) header.push_back(prefix + axis);
  }
  for (const Need& output : outputs) header.push_back("output." + output.label);
  header_ = csv_line(header);
  writer_ = std::thread([this] { work(); });
}

void Recorder::add(const Moment& moment) noexcept {
  std::unique_lock lock(mutex_);
  if (patient_) changed_.wait(lock, [&] { return waiting_.size() < most_waiting || !failure_.empty(); });
  if (failure_.empty() && waiting_.size() >= most_waiting) failure_ = folder_.string() + ": the disk cannot keep up";
  if (!failure_.empty()) return;
  try {
    const std::string name = fmt::format("{:06}.jpg", frames_++);
    std::vector<std::string> cells{name,
                                   folder_.filename(),
                                   csv_number(moment.frame_time),
                                   to_string(moment.state),
                                   csv_number(moment.telemetry.height),
                                   csv_number(moment.telemetry.battery)};
    add_command(cells, moment.order.command, moment.order.kind == Order::Kind::move);
    add_command(cells, moment.order.command, moment.state == FlightState::manual);
    for (const float output : moment.outputs) cells.push_back(csv_number(output));
    waiting_.push_back({Image(moment.frame), name, csv_line(cells)});
    changed_.notify_all();
  } catch (const std::exception& error) {
    failure_ = error.what();
  }
}

std::string Recorder::finish() {
  {
    const std::scoped_lock lock(mutex_);
    finishing_ = true;
    changed_.notify_all();
  }
  if (writer_.joinable()) writer_.join();
  return failure_;
}

void Recorder::work() {
  std::unique_lock lock(mutex_);
  try {
    while (!finishing_ || !waiting_.empty()) {
      changed_.wait_for(lock, std::chrono::seconds(1),
                        [&] { return finishing_ || waiting_.size() >= most_waiting / 5; });
      const std::deque<Entry> entries = std::exchange(waiting_, {});
      changed_.notify_all();
      lock.unlock();
      write(entries);
      lock.lock();
    }
  } catch (const std::exception& error) {
    if (!lock.owns_lock()) lock.lock();
    failure_ = error.what();
    changed_.notify_all();
  }
}

void Recorder::write(const std::deque<Entry>& entries) {
  std::string rows;
  for (const Entry& entry : entries) {
    write_file(folder_ / entry.name, encode_jpeg(entry.frame));
    rows += entry.row;
  }
  if (rows.empty()) return;
  // A table with no rows would make the flights beside it unreadable.
  if (header_.empty()) return append_file(folder_ / "labels.csv", rows);
  write_file(folder_ / "labels.csv", std::exchange(header_, {}) + rows);
}

}  // namespace tercel

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/base/config.h"
#include "core/base/error.h"
#include "core/program.h"

namespace CLI {
class App;
}

namespace tercel::cli {

// What every verb is given.
struct Common {
  int threads = 0;
  bool json = false;
  bool threads_given = false;
  std::string device_name = "cpu";  // not "auto" until tools/gpu-check.sh has passed on a GPU

  Device device() const;
};

// Where a verb declares its arguments. It keeps CLI11, which is slow to compile, to one file.
class Arguments {
 public:
  Arguments(CLI::App& app, Common& common) : app_(app), common_(common) {}

  void describe(const std::string& summary, const std::string& example);
  void required(const std::string& name, std::string& value, const std::string& help);
  void required(const std::string& name, std::vector<std::string>& values, const std::string& help);
  void option(const std::string& name, std::string& value, const std::string& help);
  // At least 1.
  void option(const std::string& name, int& value, const std::string& help);
  // May be given many times.
  void option(const std::string& name, std::vector<std::string>& values, const std::string& help);
  void choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  void flag(const std::string& name, bool& value, const std::string& help);
  void seed(uint64_t& value);
  void device();
  // Hides the verb from the help, and lets any arguments pass.
  void hide();

 private:
  CLI::App& app_;
  Common& common_;
};

// A verb declares its arguments, and returns what to do once they are parsed.
using Action = std::function<void(const Common&)>;
Action bench_verb(Arguments& arguments);
Action check_verb(Arguments& arguments);
Action demo_verb(Arguments& arguments);
Action eval_verb(Arguments& arguments);
Action export_verb(Arguments& arguments);
Action fly_verb(Arguments& arguments);
Action inspect_verb(Arguments& arguments);
Action predict_verb(Arguments& arguments);
Action sim_verb(Arguments& arguments);
Action train_verb(Arguments& arguments);

}  // namespace tercel::cli

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/threads.h"
#include "tools/cli/command.h"
#include "tools/cli/console.h"
#include "tools/cli/interrupt.h"

namespace tercel::cli {

void Arguments::describe(const std::string& summary, const std::string& example) {
  app_.description(summary)->footer("Example: tercel " + example);
}

void Arguments::required(const std::string& name, std::string& value, const std::string& help) {
  app_.add_option(name, value, help)->required();
}

void Arguments::required(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  app_.add_option(name, values, help)->required()->allow_extra_args(!name.starts_with('-'));
}

void Arguments::option(const std::string& name, std::string& value, const std::string& help) {
  app_.add_option(name, value, help);
}

void Arguments::option(const std::string& name, int& value, const std::string& help) {
  app_.add_option(name, value, help)->check(CLI::Range(1, 100'000'000).description(""));
}

void Arguments::option(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  app_.add_option(name, values, help)->allow_extra_args(false);
}

void Arguments::choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
                       const std::string& help) {
  app_.add_option(name, value, help)->check(CLI::IsMember(choices));
}

void Arguments::flag(const std::string& name, bool& value, const std::string& help) {
  app_.add_flag(name, value, help);
}

void Arguments::seed(uint64_t& value) {
  app_.add_option("--seed", value, "The same seed gives the same result; 0 by default");
}

void Arguments::device() {
  choice("--device", common_.device_name, {"auto", "cpu", "cuda"},
         "Where to compute: cpu by default; auto takes a GPU if there is one");
}

void Arguments::hide() { app_.group("")->allow_extras()->set_help_flag(); }

namespace {

constexpr int failed = 1;
constexpr int bad_input = 2;

int run(int argc, char** argv, Common& common) {
  CLI::App app("Trains small vision networks for drones, and runs them.", "tercel");
  app.set_version_flag("--version", "tercel " TERCEL_VERSION);
  app.require_subcommand(0, 1);
  std::map<const CLI::App*, Action> actions;
  const std::initializer_list<std::pair<const char*, Action (*)(Arguments&)>> verbs{
      {"demo", demo_verb},       {"sim", sim_verb},       {"check", check_verb},     {"train", train_verb},
      {"eval", eval_verb},       {"export", export_verb}, {"predict", predict_verb}, {"bench", bench_verb},
      {"inspect", inspect_verb}, {"fly", fly_verb}};
  std::vector<std::string> names;
  for (const auto& [name, declare] : verbs) {
    names.emplace_back(name);
    CLI::App* verb = app.add_subcommand(name);
    Arguments arguments(*verb, common);
    actions[verb] = declare(arguments);
    verb->add_option("--threads", common.threads, "How many; one for each core by default")
        ->check(CLI::Range(1, 1024).description(""));
    verb->add_flag("--json")->description("Print one JSON object, and nothing else, on standard output");
  }
  if (argc > 1 && argv[1][0] != '-' && !std::ranges::contains(names, argv[1])) {
    throw InputError("unknown verb '{}'; did you mean '{}'?", argv[1], nearest_name(argv[1], names));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw InputError("{}; see --help", error.what());
  }
  if (app.get_subcommands().empty()) {
    if (common.json) throw InputError("no verb was given; see --help");
    note(app.help());
    return bad_input;
  }
  common.threads_given = common.threads > 0;
  if (!common.threads_given) common.threads = available_threads();
  actions.at(app.get_subcommands().front())(common);
  return 0;
}

}  // namespace
}  // namespace tercel::cli

int main(int argc, char** argv) {
  using namespace tercel;
  using namespace tercel::cli;
  // Past a limit on file size, a write should fail like any other.
  std::signal(SIGXFSZ, SIG_IGN);
  // Looked for here, so that an error in the other arguments is JSON too.
  Common common{.json = std::find(argv + 1, argv + argc, std::string_view("--json")) != argv + argc};
  try {
    return run(argc, argv, common);
  } catch (const Interrupted& stop) {
    print_error(stop.what(), common.json);
    end_by_signal();
  } catch (const InputError& error) {
    print_error(error.what(), common.json);
    return bad_input;
  } catch (const std::bad_alloc&) {
    print_error("out of memory", common.json);
  } catch (const std::exception& error) {
    print_error(error.what(), common.json);
  }
  return failed;
}

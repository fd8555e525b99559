#pragma once

#include <nlohmann/json.hpp>

#include "core/base/json.h"
#include "tests/support/support.h"
#include "tests/tools/process.h"

namespace tercel {

using Words = std::vector<std::string>;

// Runs the program in a folder of its own.
class CommandLine : public testing::Test {
 protected:
  Outcome run(const Words& words) const { return Process(folder.path(), words).wait(); }

  Json json(Words words) const {
    words.emplace_back("--json");
    const Outcome outcome = run(words);
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    return parse_json(outcome.out);
  }

  // Its last line is the one message, and no other line is an error.
  static void expect_failure(const Outcome& outcome, int status, const Words& parts) {
    EXPECT_EQ(outcome.status, status) << outcome.errors;
    const std::string message = outcome.errors.substr(std::min(outcome.errors.find("tercel: "), outcome.errors.size()));
    EXPECT_EQ(std::ranges::count(message, '\n'), 1) << outcome.errors;
    for (const std::string& part : parts) EXPECT_THAT(message, testing::HasSubstr(part));
  }

  bool same_file(const std::string& a, const std::string& b) const {
    return read_file(folder / a) == read_file(folder / b);
  }

  TempFolder folder;
};

}  // namespace tercel

#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/base/files.h"

namespace tercel {

struct Outcome {
  int status = 0;  // the exit status, or minus the signal that ended it
  std::string out, errors;
};

// The built program, started in `folder` as a user would start it. It reads that folder's .stdin, if there is one.
class Process {
 public:
  Process(const fs::path& folder, std::vector<std::string> words, rlim_t file_limit = RLIM_INFINITY,
          const std::vector<std::string>& command = {TERCEL_PROGRAM})
      : out_(folder / ".stdout"), errors_(folder / ".stderr") {
    words.insert(words.begin(), command.begin(), command.end());
    std::vector<char*> argv(words.size() + 1);
    for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
    write_file(errors_, "");
    id_ = fork();
    if (id_ != 0) return;
    dup2(creat(out_.c_str(), 0600), STDOUT_FILENO);
    dup2(creat(errors_.c_str(), 0600), STDERR_FILENO);
    if (const int keys = open((folder / ".stdin").c_str(), O_RDONLY); keys >= 0) dup2(keys, STDIN_FILENO);
    const rlimit limit{file_limit, file_limit};
    if (setrlimit(RLIMIT_FSIZE, &limit) == 0 && chdir(folder.c_str()) == 0) execvp(argv[0], argv.data());
    _exit(127);
  }

  // False if it ends without having said that.
  bool wait_until_it_says(const std::string& text) const {
    while (!read_file(errors_).contains(text)) {
      siginfo_t ended{};
      waitid(P_PID, id_, &ended, WEXITED | WNOHANG | WNOWAIT);
      if (ended.si_pid != 0) return read_file(errors_).contains(text);
      usleep(500);
    }
    return true;
  }

  void signal(int number) const { kill(id_, number); }

  Outcome wait() const {
    int status = 0;
    waitpid(id_, &status, 0);
    return {WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status), read_file(out_), read_file(errors_)};
  }

 private:
  fs::path out_, errors_;
  pid_t id_;
};

}  // namespace tercel

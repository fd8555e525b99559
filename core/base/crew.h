#pragma once

#include <functional>

namespace tercel {

// Calls work(0), and meanwhile work(i) on each of `threads` - 1 helpers that is awake before that call ends. So the
// calls must take their work from a common supply, which the first alone would finish. They must not throw.
//
// Each calling thread has helpers of its own, and a call from inside another gets none. They go to sleep soon after a
// call. OpenMP's spin for some 10 ms after every frame, and only the environment at start-up can change that.
void work_together(int threads, const std::function<void(int thread)>& work);

}  // namespace tercel

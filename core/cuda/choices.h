#pragma once

#include <functional>
#include <string>

namespace tercel::cuda {

// The answer that `choose` gave the first time that this key was asked for, in any process of this user. Timing picks
// among algorithms that round differently, so a run repeats, and resumes exactly, only if the pick is never made
// twice. Answers are kept under $XDG_CACHE_HOME/tercel/choices. Where that cannot be written, the answer is 0.
int remembered_choice(const std::string& key, const std::function<int()>& choose);

}  // namespace tercel::cuda

// The one thread pool. It is not OpenMP, whose second runtime clashes with torch's and with fork.
#pragma once

#include <cstddef>
#include <functional>

namespace igmc {

constexpr size_t kMaxThreads = 1024;

// Runs task(index, worker) for each index below `count`, with worker below `threads`. The caller
// is worker 0, and works alone while the pool serves another call. Rethrows the first exception.
void parallel_for(size_t count, size_t threads, const std::function<void(size_t, size_t)>& task);

}  // namespace igmc

#include "parallel.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

namespace igmc {
namespace {

// Waking a sleeping thread costs a tenth of a small training step, so wait awake at first.
constexpr auto kStayAwake = std::chrono::microseconds(400);

struct Job {
  size_t count;
  size_t threads;
  const std::function<void(size_t, size_t)>& task;
  std::atomic<size_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error{};

  void work(size_t worker) {
    try {
      for (size_t index; !failed && (index = next++) < count;) task(index, worker);
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
};

class Pool {
 public:
  void run(Job& job) {
    std::unique_lock turn(one_caller_, std::try_to_lock);
    if (!turn) return job.work(0);
    for (; started_ < job.threads; ++started_) std::thread(&Pool::serve, this, started_).detach();
    post(&job);
    job.work(0);
    {
      std::lock_guard lock(mutex_);
      job_ = nullptr;
    }
    wait_until([&] { return busy_ == 0; });
  }

 private:
  void post(Job* job) {
    std::lock_guard lock(mutex_);
    job_ = job;
    ++posted_;
    changed_.notify_all();
  }

  void serve(size_t worker) {
    for (size_t seen = 0;;) {
      auto lock = wait_until([&] { return posted_ != seen; });
      seen = posted_;
      Job* job = job_;
      if (!job || worker >= job->threads) continue;
      ++busy_;
      lock.unlock();
      job->work(worker);
      lock.lock();
      --busy_;
      changed_.notify_all();
    }
  }

  template <class Condition>
  std::unique_lock<std::mutex> wait_until(Condition holds) {
    const auto bedtime = std::chrono::steady_clock::now() + kStayAwake;
    while (!holds() && std::chrono::steady_clock::now() < bedtime) std::this_thread::yield();
    std::unique_lock lock(mutex_, std::defer_lock);
    while (!lock.try_lock()) std::this_thread::yield();
    changed_.wait(lock, holds);
    return lock;
  }

  std::mutex one_caller_, mutex_;
  std::condition_variable changed_;
  Job* job_ = nullptr;
  size_t started_ = 1;
  std::atomic<size_t> posted_{0}, busy_{0};
};

// Never destroyed, as its threads outlive main. A forked child has none of them and starts anew.
Pool& pool() {
  static Pool* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new Pool; });
    return new Pool;
  }();
  return *current;
}

}  // namespace

void parallel_for(size_t count, size_t threads, const std::function<void(size_t, size_t)>& task) {
  Job job{count, std::min(threads, count), task};
  if (job.threads > 1) {
    pool().run(job);
  } else {
    job.work(0);
  }
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace igmc

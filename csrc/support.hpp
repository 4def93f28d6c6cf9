// Small tools that every part of the extension uses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <vector>

namespace igmc {

// Input that breaks a stated rule or limit. Python sees it as IgmcError.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw Error(otherwise);
}

template <class T>
struct Span {
  T* data = nullptr;
  size_t size = 0;

  T& operator[](size_t index) const { return data[index]; }
  T* begin() const { return data; }
  T* end() const { return data + size; }
};

// Room for `size` elements in a scratch vector. It never shrinks, so reuse costs nothing.
template <class T>
T* room(std::vector<T>& scratch, size_t size) {
  if (scratch.size() < size) scratch.resize(size);
  return scratch.data();
}

// Keeps scratch objects between calls, since fresh memory costs a page fault every 4 kB.
template <class T>
class Shelf {
 public:
  std::unique_ptr<T> take() {
    std::lock_guard lock(mutex_);
    if (spare_.empty()) return std::make_unique<T>();
    auto object = std::move(spare_.back());
    spare_.pop_back();
    return object;
  }

  void put_back(std::unique_ptr<T> object) {
    std::lock_guard lock(mutex_);
    spare_.push_back(std::move(object));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> spare_;
};

}  // namespace igmc

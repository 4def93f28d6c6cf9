// A set of users, numbered densely. It takes a bit for each user of the graph, so it stays in the
// cache, and clearing it costs what it holds.
#pragma once

#include "support.hpp"

namespace igmc {

class Roll {
 public:
  void clear(size_t users_of_graph) {
    for (size_t at = 0; at < used_count_; ++at) bits_[used_[at]] = 0;
    used_count_ = 0;
    const size_t words = users_of_graph / 64 + 1;
    room(bits_, words), room(firsts_, words), room(used_, words + 1);
  }

  void add(Span<const uint32_t> users) {
    for (uint32_t user : users) {
      uint64_t& word = bits_[user / 64];
      if (word == 0) used_[used_count_++] = user / 64;
      word |= uint64_t{1} << user % 64;
    }
  }

  // After the last addition.
  void number() {
    users_.clear();
    for (size_t at = 0; at < used_count_; ++at) {
      firsts_[used_[at]] = users_.size();
      for (uint64_t bits = bits_[used_[at]]; bits; bits &= bits - 1) {
        users_.push_back(used_[at] * 64 + __builtin_ctzll(bits));
      }
    }
  }

  size_t size() const { return users_.size(); }
  uint32_t user(uint32_t number) const { return users_[number]; }

  // By value, so that a hot loop keeps the pointers in registers.
  struct View {
    const uint64_t* bits;
    const uint32_t* firsts;

    bool has(uint32_t user) const { return bits[user / 64] >> user % 64 & 1; }
    uint32_t number_of(uint32_t user) const {
      return firsts[user / 64] + __builtin_popcountll(bits[user / 64] << (63 - user % 64)) - 1;
    }
  };
  View view() const { return {bits_.data(), firsts_.data()}; }

 private:
  std::vector<uint64_t> bits_;
  std::vector<uint32_t> firsts_, used_, users_;
  size_t used_count_ = 0;
};

}  // namespace igmc

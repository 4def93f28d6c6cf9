// A set of users, numbered densely. It takes a bit for each user of the graph, so it stays in the
// cache, and clearing it costs what it holds.
#pragma once

#include <numeric>
#include <utility>

#include "support.hpp"

namespace igmc {

class Roll {
 public:
  using Lists = std::vector<Span<const uint32_t>>;

  // Lists that are as long as the graph has users name most of them, and then all are taken.
  void call(const Lists& lists, size_t users_of_graph) {
    size_t total = 0;
    for (const auto& users : lists) total += users.size;
    const bool was_everyone = std::exchange(is_everyone_, total >= users_of_graph);
    if (!is_everyone_) return number(lists, users_of_graph / 64 + 1);
    if (was_everyone && users_.size() == users_of_graph) return;
    users_.resize(users_of_graph);
    std::iota(users_.begin(), users_.end(), 0);
  }

  bool is_everyone() const { return is_everyone_; }  // so that a user's number is their own
  uint32_t number_of(uint32_t user) const { return is_everyone_ ? user : view().number_of(user); }
  size_t size() const { return users_.size(); }
  uint32_t user(uint32_t number) const { return users_[number]; }

  // Unless it is everyone. By value, so that a hot loop keeps the pointers in registers.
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
  template <class Visit>
  static void each_bit(uint64_t bits, size_t word, Visit visit) {
    for (; bits; bits &= bits - 1) visit(word * 64 + __builtin_ctzll(bits));
  }

  template <class Visit>
  void each_used_word(Visit visit) const {
    for (size_t at = 0; at < used_bits_.size(); ++at) each_bit(used_bits_[at], at, visit);
  }

  // The numbers rise with the users.
  void number(const Lists& lists, size_t words) {
    each_used_word([&](uint32_t word) { bits_[word] = 0; });
    users_.clear();
    uint64_t* bits = room(bits_, words);
    room(firsts_, words);
    used_bits_.assign(words / 64 + 1, 0);
    const auto set = [](uint64_t* among, uint32_t at) { among[at / 64] |= uint64_t{1} << at % 64; };
    for (const auto& users : lists) {
      for (uint32_t user : users) set(bits, user), set(used_bits_.data(), user / 64);
    }
    each_used_word([&](uint32_t word) {
      firsts_[word] = users_.size();
      each_bit(bits[word], word, [&](uint32_t user) { users_.push_back(user); });
    });
  }

  std::vector<uint64_t> bits_, used_bits_;  // by user, and by word of those
  std::vector<uint32_t> firsts_, users_;
  bool is_everyone_ = false;
};

}  // namespace igmc

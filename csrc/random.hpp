// Hashes and random numbers that are the same on every platform.
#pragma once

#include "support.hpp"

namespace igmc {

// The SplitMix64 step (Steele, Lea and Flood 2014).
inline uint64_t scramble(uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

inline uint64_t combine(uint64_t hash, uint64_t more) { return scramble(scramble(hash) ^ more); }

inline uint64_t hash_text(Span<const uint8_t> text) {
  uint64_t hash = text.size;
  for (uint8_t byte : text) hash = scramble(hash ^ byte);
  return hash;
}

class Random {
 public:
  explicit Random(uint64_t seed) : counter_(seed) {}

  uint32_t below(uint32_t bound) {
    return static_cast<uint32_t>((static_cast<__uint128_t>(scramble(counter_++)) * bound) >> 64);
  }

 private:
  uint64_t counter_;
};

}  // namespace igmc

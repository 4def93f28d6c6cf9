// Dropout's coins, as a hash of a seed and a place: any team or restart tosses the same.
#pragma once

#include "random.hpp"
#include "simd.hpp"

namespace igmc {

class Coins {
 public:
  IGMC_INLINE Coins(uint64_t seed, double rate)
      : hash_(scramble(seed)), threshold_(static_cast<uint32_t>(rate * 65536)) {}

  // Two bits, each of which is 0 at the rate.
  IGMC_INLINE uint32_t toss_two(uint32_t place) const {
    // MurmurHash3's 32-bit finaliser, which vectorises. Each coin takes 16 bits.
    uint32_t x = static_cast<uint32_t>(hash_) + place * 0x9e3779b9u;
    x ^= static_cast<uint32_t>(hash_ >> 32);
    x = (x ^ (x >> 16)) * 0x85ebca6bu;
    x = (x ^ (x >> 13)) * 0xc2b2ae35u;
    x ^= x >> 16;
    return ((x & 0xffff) >= threshold_) | (x >> 16 >= threshold_) * 2;
  }

 private:
  uint64_t hash_;
  uint32_t threshold_;
};

}  // namespace igmc

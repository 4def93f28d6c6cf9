// Hot loops are written once, compiled for each instruction set, and chosen at run time.
#pragma once

#include <atomic>
#include <cstring>
#include <string>
#include <vector>

#include "support.hpp"

// For code below `dispatch`, which takes on an instruction set only by being inlined into it.
#define IGMC_INLINE inline __attribute__((always_inline))

namespace igmc {

struct Baseline {
  static constexpr int kLanes = 4;
};
struct Avx2 {
  static constexpr int kLanes = 8;
};

inline bool has_avx2() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

inline std::atomic<bool> avx2_chosen{has_avx2()};

// Those that this processor runs, the fastest last.
inline std::vector<std::string> instruction_sets() {
  if (has_avx2()) return {"baseline", "avx2"};
  return {"baseline"};
}

inline void use_instruction_set(const std::string& name) {
  require(name == "baseline" || (name == "avx2" && has_avx2()), "no such instruction set here");
  avx2_chosen = name == "avx2";
}

#if defined(__x86_64__)
#define IGMC_AVX2 __attribute__((target("avx2,fma,popcnt")))

template <class Work, class... Arguments>
IGMC_AVX2 __attribute__((flatten)) void run_avx2(Arguments&&... arguments) {
  Work::template run<Avx2>(arguments...);
}
#endif

// Calls Work::run<InstructionSet>(arguments...).
template <class Work, class... Arguments>
void dispatch(Arguments&&... arguments) {
#if defined(__x86_64__)
  if (avx2_chosen.load(std::memory_order_relaxed)) return run_avx2<Work>(arguments...);
#endif
  Work::template run<Baseline>(arguments...);
}

template <int Lanes>
struct Floats {
  typedef float Vector __attribute__((vector_size(4 * Lanes)));
  typedef int32_t Integers __attribute__((vector_size(4 * Lanes)));
  typedef float Unaligned __attribute__((vector_size(4 * Lanes), aligned(4)));

  static IGMC_INLINE const Unaligned& at(const float* address) {
    return *reinterpret_cast<const Unaligned*>(address);
  }
  static IGMC_INLINE Unaligned& at(float* address) {
    return *reinterpret_cast<Unaligned*>(address);
  }
};

// Scratch floats that start on a cache line, so that no vector straddles two.
class FloatBuffer {
 public:
  float* resize(size_t size) {
    room(lines_, size / 16 + 1);
    return data();
  }
  float* zeros(size_t size) {
    return static_cast<float*>(std::memset(resize(size), 0, size * sizeof(float)));
  }
  float* data() { return reinterpret_cast<float*>(lines_.data()); }
  const float* data() const { return reinterpret_cast<const float*>(lines_.data()); }

 private:
  struct alignas(64) Line {
    float values[16];
  };
  std::vector<Line> lines_;
};

}  // namespace igmc

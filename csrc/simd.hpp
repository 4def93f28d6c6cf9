// Hot loops are written once, compiled for each instruction set, and chosen at run time.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <string>
#include <vector>

#include "support.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

// For code below `dispatch`, which takes on an instruction set only by being inlined into it.
#define IGMC_INLINE inline __attribute__((always_inline))
#define IGMC_LAMBDA __attribute__((always_inline))

// A short loop, unrolled so that each element of the arrays that it indexes is a register.
#define IGMC_EACH(index, count) _Pragma("GCC unroll 8") for (int index = 0; index < count; ++index)

namespace igmc {

struct Baseline {
  static constexpr int kLanes = 4;
};
struct Avx2 {
  static constexpr int kLanes = 8;
};
struct Avx512 {
  static constexpr int kLanes = 16;
};

// Those that this processor runs, the fastest last.
inline std::vector<std::string> instruction_sets() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    // VBMI2 also rules out the early AVX-512 processors, which slow their clock for it.
    if (!__builtin_cpu_supports("avx512vbmi2")) return {"baseline", "avx2"};
    return {"baseline", "avx2", "avx512"};
  }
#endif
  return {"baseline"};
}

inline std::atomic<size_t> chosen_instruction_set{instruction_sets().size() - 1};

inline void use_instruction_set(const std::string& name) {
  const auto names = instruction_sets();
  const size_t found = std::find(names.begin(), names.end(), name) - names.begin();
  require(found < names.size(), "no such instruction set here");
  chosen_instruction_set = found;
}

#if defined(__x86_64__)
#define IGMC_AVX2 __attribute__((target("avx2,fma,popcnt")))
#define IGMC_AVX512 \
  __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,avx512vbmi,avx512vbmi2,fma,popcnt")))

template <class Work, class... Arguments>
IGMC_AVX2 __attribute__((flatten)) void run_avx2(Arguments&&... arguments) {
  Work::template run<Avx2>(arguments...);
}

template <class Work, class... Arguments>
IGMC_AVX512 __attribute__((flatten)) void run_avx512(Arguments&&... arguments) {
  Work::template run<Avx512>(arguments...);
}
#endif

// Calls Work::run<InstructionSet>(arguments...).
template <class Work, class... Arguments>
void dispatch(Arguments&&... arguments) {
#if defined(__x86_64__)
  const size_t chosen = chosen_instruction_set.load(std::memory_order_relaxed);
  if (chosen == 2) return run_avx512<Work>(arguments...);
  if (chosen == 1) return run_avx2<Work>(arguments...);
#endif
  Work::template run<Baseline>(arguments...);
}

template <int Lanes>
struct Floats {
  typedef float Vector __attribute__((vector_size(4 * Lanes)));
  typedef int32_t Integers __attribute__((vector_size(4 * Lanes)));
  typedef float Unaligned __attribute__((vector_size(4 * Lanes), aligned(4)));
  typedef int32_t UnalignedIntegers __attribute__((vector_size(4 * Lanes), aligned(4)));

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

/* Marks a static function whose loops the compiler should vectorise for the CPU that the program runs on. */
#pragma once

#include <features.h>

/* ARM's baseline has its vectors already. The choice needs glibc's ifunc, which runs before ThreadSanitizer is up. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

/* For the helpers of such a function, which would otherwise be compiled for the baseline alone. */
#define VECTORISED_INLINE __attribute__((always_inline)) inline

/* Before a loop whose turns touch no value of each other's, where the compiler cannot tell. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

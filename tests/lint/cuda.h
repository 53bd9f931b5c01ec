/* Lets clang-tidy parse the GPU kernels as plain C++: CUDA's built-ins, and a value for each host #define. */
#pragma once

/* NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names */
#define __CUDA_ARCH__ 0
#define __device__
#define __global__
#define __shared__ static
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)

struct uint2 {
    unsigned x, y;
};
struct uint4 {
    unsigned x, y, z, w;
};
extern const uint4 threadIdx, blockIdx, gridDim;

template <class T> T __ldg(const T *);
template <class T> void __stwb(T *, T);
template <class T> T __shfl_xor_sync(unsigned, T, int);
template <class T> T __shfl_down_sync(unsigned, T, int);
template <class T> T __shfl_up_sync(unsigned, T, int);
template <class T> T __shfl_sync(unsigned, T, int);
template <class T> T atomicAdd(T *, T);
template <class T> T atomicMax(T *, T);
template <class T> T min(T, T);
template <class T> T max(T, T);
void __syncthreads();
int __syncthreads_or(int), __all_sync(unsigned, int), __any_sync(unsigned, int);
int __popc(unsigned), __ffs(int), __clz(int), __clzll(long long);
unsigned __ballot_sync(unsigned, int), __funnelshift_l(unsigned, unsigned, unsigned),
    __funnelshift_lc(unsigned, unsigned, unsigned);
int abs(int), __float_as_int(float), __float2int_rn(float);
int __double2int_rn(double), __double2loint(double), __double2hiint(double);
long long __double_as_longlong(double);
float fabsf(float), fminf(float, float), __int_as_float(int), __fsqrt_rn(float);
double fabs(double), __longlong_as_double(long long), __hiloint2double(int, int), __dsqrt_rn(double);
unsigned __byte_perm(unsigned, unsigned, unsigned), __funnelshift_r(unsigned, unsigned, unsigned);
unsigned __vminu2(unsigned, unsigned), __vmaxu2(unsigned, unsigned), __vabsdiffu4(unsigned, unsigned);
unsigned __vmins2(unsigned, unsigned), __vmaxs2(unsigned, unsigned), __vaddus4(unsigned, unsigned);
/* NOLINTEND(bugprone-reserved-identifier) */

constexpr int THREADS = 128, A_TYPE = 0, B_TYPE = 0, OUT_TYPE = 0, A_SPAN = 1, CELL_SAMPLES = 16,
              CELL_ROWS = 4;
constexpr int STEP = 1, LEFT = 1, RIGHT = 1, UP = 1, DOWN = 1, NORM = 0, LEVELS = 2, MODE = 0;
constexpr int TILE_WIDTH = 128, TILE_HEIGHT = 16, ITEMS = 3, BANDS = 4, BAND_ROWS = 2, ROW_WORDS = 1,
              RUNS = 3;
constexpr int PART_BYTES = 1, PARTS = 2, COPIES = 32, INTERLEAVED = 3, SHARED_COUNTS = 12288;
constexpr bool HAS_B = true, PLANAR = false, LOADS_ALIGNED = false, STORES_ALIGNED = false,
               SHARED_COMPUTE = false;
constexpr bool NEEDS_WHOLE_CELL = false, SCALED = true, DISTANCE = true, INVERT = false, OR_EQUAL = false;
constexpr bool AVERAGES = true, PAIRS = false, HAS_CORE = true, ONLY_NAN = false, HAS_ANCHORS = true;
constexpr bool COUNTS = true, VECTORS = true;

/* CUDA's built-ins in plain C++, for the stand-in driver and for clang-tidy. There is no PTX here, so kernels
 * take the paths that they have for the oldest GPUs. */
#pragma once

#include "machine.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,misc-definitions-in-headers): CUDA's names, in one translation
 * unit */
#define __CUDA_ARCH__ 0
#define __device__
#define __global__
#define __shared__ static
#define LARGE_SHARED(name) alignas(16) static unsigned name[SHARED_BYTES / 4]
#define __forceinline__ inline
#define __noinline__
/* This stands between a kernel's "void" and its name. */
#define __launch_bounds__(threads, blocks) \
    never_defined(); \
    constexpr unsigned block_threads = (threads); \
    void

struct alignas(8) uint2 {
    unsigned x, y;
};
struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

/* Not in .bss, all of which counts as shared memory. */
__attribute__((section(".data"))) static const stand_in_machine *machine;
#define threadIdx (uint2{machine->thread, 0})
#define blockIdx (uint4{machine->block[0], machine->block[1], machine->block[2], 0})
#define gridDim (uint4{machine->blocks[0], machine->blocks[1], machine->blocks[2], 0})

template <class To, class From> To bits_as(From value) {
    To result{};
    __builtin_memcpy(&result, &value, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return result;
}

template <class T> T __ldg(const T *address) {
    machine->check(address, sizeof(T));
    return *address;
}

template <class T> void __stwb(T *address, T value) {
    machine->check(address, sizeof(T));
    *address = value;
}

template <class T> T min(T a, T b) {
    return b < a ? b : a;
}
template <class T> T max(T a, T b) {
    return a < b ? b : a;
}

/* Only one thread runs at a time. */
template <class T> T replace(T *address, T value) {
    T old = *address;
    *address = value;
    return old;
}
template <class T> T atomicAdd(T *address, T value) {
    return replace<T>(address, *address + value);
}
template <class T> T atomicMin(T *address, T value) {
    return replace(address, min(*address, value));
}
template <class T> T atomicMax(T *address, T value) {
    return replace(address, max(*address, value));
}
template <class T> T atomicOr(T *address, T value) {
    return replace<T>(address, *address | value);
}
template <class T> T atomicAnd(T *address, T value) {
    return replace<T>(address, *address & value);
}
template <class T> T atomicExch(T *address, T value) {
    return replace(address, value);
}
inline void __threadfence() {
}
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned long long)((unsigned __int128)a * b >> 64);
}
template <class T> T atomicCAS(T *address, T expected, T value) {
    return replace(address, *address == expected ? value : *address);
}

inline int __syncthreads_or(int flag) {
    return machine->barrier(flag);
}
inline void __syncthreads() {
    machine->barrier(0);
}

inline void __syncwarp() {
    machine->exchange(~0U, 0);
}

inline int own_lane() {
    return (int)machine->thread % STAND_IN_WARP;
}
inline unsigned __activemask() {
    return 1U << own_lane();
}

template <class T> T from_lane_or_own(unsigned lanes, T value, int lane) {
    const unsigned long long *values = machine->exchange(lanes, bits_as<unsigned long long>(value));
    return lane >= 0 && lane < STAND_IN_WARP ? bits_as<T>(values[lane]) : value;
}
template <class T> T __shfl_sync(unsigned lanes, T value, int lane) {
    return from_lane_or_own(lanes, value, lane & (STAND_IN_WARP - 1));
}
template <class T> T __shfl_xor_sync(unsigned lanes, T value, int mask) {
    return from_lane_or_own(lanes, value, own_lane() ^ mask);
}
template <class T> T __shfl_up_sync(unsigned lanes, T value, int by) {
    return from_lane_or_own(lanes, value, own_lane() - by);
}
template <class T> T __shfl_down_sync(unsigned lanes, T value, int by) {
    return from_lane_or_own(lanes, value, own_lane() + by);
}

inline unsigned __ballot_sync(unsigned lanes, int flag) {
    const unsigned long long *flags = machine->exchange(lanes, flag != 0);
    unsigned bits = 0;
    for (int lane = 0; lane < STAND_IN_WARP; lane++)
        bits |= (unsigned)flags[lane] << lane;
    return bits;
}
inline int __any_sync(unsigned lanes, int flag) {
    return __ballot_sync(lanes, flag) != 0;
}
inline int __all_sync(unsigned lanes, int flag) {
    return !__any_sync(lanes, !flag);
}

inline int __popc(unsigned bits) {
    return __builtin_popcount(bits);
}
inline int __ffs(int bits) {
    return __builtin_ffs(bits);
}
inline int __clz(int bits) {
    return bits ? __builtin_clz(bits) : 32;
}
inline int __clzll(long long bits) {
    return bits ? __builtin_clzll(bits) : 64;
}
inline unsigned __brev(unsigned bits) {
    unsigned reversed = 0;
    for (int i = 0; i < 32; i++)
        reversed |= (bits >> i & 1) << (31 - i);
    return reversed;
}

inline unsigned long long joined(unsigned low, unsigned high) {
    return (unsigned long long)high << 32 | low;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
    return joined(low, high) >> by % 32;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
    return joined(low, high) << by % 32 >> 32;
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) {
    return joined(low, high) << min(by, 32U) >> 32;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choices) {
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= (unsigned)(joined(low, high) >> 8 * (choices >> 4 * i & 7) & 255) << 8 * i;
    return result;
}

template <class Lane, class Operation> unsigned in_lanes(unsigned a, unsigned b, Operation operation) {
    constexpr unsigned BITS = 8 * sizeof(Lane);
    unsigned result = 0;
    for (unsigned at = 0; at < 32; at += BITS)
        result |= ((unsigned)operation((Lane)(a >> at), (Lane)(b >> at)) & ((1U << BITS) - 1)) << at;
    return result;
}
inline unsigned __vminu2(unsigned a, unsigned b) {
    return in_lanes<unsigned short>(a, b, min<int>);
}
inline unsigned __vmaxu2(unsigned a, unsigned b) {
    return in_lanes<unsigned short>(a, b, max<int>);
}
inline unsigned __vmins2(unsigned a, unsigned b) {
    return in_lanes<short>(a, b, min<int>);
}
inline unsigned __vmaxs2(unsigned a, unsigned b) {
    return in_lanes<short>(a, b, max<int>);
}
inline unsigned __vabsdiffu4(unsigned a, unsigned b) {
    return in_lanes<unsigned char>(a, b, [](int x, int y) { return max(x - y, y - x); });
}
inline unsigned __vaddus4(unsigned a, unsigned b) {
    return in_lanes<unsigned char>(a, b, [](int x, int y) { return min(x + y, 255); });
}

/* <math.h> would take longer to compile than most kernels. */
extern "C" {
int abs(int);
float fabsf(float), fminf(float, float), fmaxf(float, float), floorf(float), rintf(float),
    fmodf(float, float);
double ldexp(double, int), frexp(double, int *), sqrt(double);
double fabs(double), floor(double), rint(double), fmod(double, double);
}
inline float __fsqrt_rn(float value) {
    return __builtin_sqrtf(value);
}
inline double __dsqrt_rn(double value) {
    return __builtin_sqrt(value);
}
inline float __fmaf_rn(float a, float b, float c) {
    return __builtin_fmaf(a, b, c);
}
inline double __fma_rn(double a, double b, double c) {
    return __builtin_fma(a, b, c);
}

inline int __float_as_int(float value) {
    return bits_as<int>(value);
}
inline float __int_as_float(int bits) {
    return bits_as<float>(bits);
}
inline long long __double_as_longlong(double value) {
    return bits_as<long long>(value);
}
inline double __longlong_as_double(long long bits) {
    return bits_as<double>(bits);
}
inline int __double2loint(double value) {
    return bits_as<int>(value);
}
inline int __double2hiint(double value) {
    return (int)(bits_as<long long>(value) >> 32);
}
inline double __hiloint2double(int high, int low) {
    return bits_as<double>(joined(low, high));
}

/* A GPU turns NaN into 0 from f32, but into the least integer from f64. */
inline int __double2int_rn(double value) {
    return value >= 2147483647 ? 2147483647 : value > -2147483648.0 ? (int)rint(value) : -2147483647 - 1;
}
inline int __float2int_rn(float value) {
    return value != value ? 0 : __double2int_rn(value);
}
inline int __float2int_rz(float value) {
    return __float2int_rn(__builtin_truncf(value));
}
/* NOLINTEND(bugprone-reserved-identifier,misc-definitions-in-headers) */

/* What every kernel needs. The host puts its #defines before this; a type is given as its vastpix_type. */
#pragma once

#include "args.h"

#if MAX_REGISTERS
#define MIN_BLOCKS (65536 / MAX_REGISTERS / THREADS)
#else
#define MIN_BLOCKS 0
#endif
/* The grid has more axes than one. */
#ifndef MANY_PLANES
#define MANY_PLANES 0
#endif
#define UNROLLED _Pragma("unroll")
#define DEVICE __device__ __forceinline__
#if __CUDA_ARCH__ >= 700
#define GRID_CONSTANT __grid_constant__
#else
#define GRID_CONSTANT
#endif

/* A chain's own arguments are followed by those of each of its STAGES. */
struct Arguments {
#ifdef STAGES
    vp_kernel_args all[1 + STAGES];
#else
    vp_kernel_args all[1];
#endif
};

#define KERNEL \
    DEVICE void run_kernel(const vp_kernel_args &args); \
    extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS) \
        vastpix_kernel(const GRID_CONSTANT Arguments arguments) { \
        run_kernel(arguments.all[0]); \
    } \
    DEVICE void run_kernel(const vp_kernel_args &args)

using u8 = unsigned char;
using u16 = unsigned short;
using i16 = short;
using u32 = unsigned;
using i32 = int;
using u64 = unsigned long long;
using i64 = long long;
using f32 = float;
using f64 = double;

/* As in base/both.h. */
#define VP_ON_BOTH DEVICE
/* Such a function gives a struct through a pointer. Where the structs that two calls return are compared,
 * NVRTC 13.0 takes half of their words for equal. */
#define VP_SELDOM_ON_BOTH static __device__ __noinline__
using vp_word = u64;
#define INFINITY __longlong_as_double(0x7FF0000000000000LL)

/* As in op/params.h. */
enum { NEAREST, REFLECT, MIRROR, CONSTANT, BLANK, SHRINK };
constexpr u32 ALL_LANES = 0xFFFFFFFFU;

template <bool condition, class IfTrue, class IfFalse> struct Chooser { using Type = IfTrue; };
template <class IfTrue, class IfFalse> struct Chooser<false, IfTrue, IfFalse> { using Type = IfFalse; };
template <bool condition, class IfTrue, class IfFalse>
using Choose = typename Chooser<condition, IfTrue, IfFalse>::Type;

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> constexpr bool is_real = same<T, f32> || same<T, f64>;
template <class T> constexpr int bytes_of = sizeof(T);

template <int id>
using SampleType =
    Choose<id == 0, u8,
           Choose<id == 1, u16, Choose<id == 2, i16, Choose<id == 3, i32, Choose<id == 4, f32, f64>>>>>;

/* Holds sums and differences of a few samples: exactly for integers. */
template <class T> using Wide = Choose<is_real<T>, T, Choose<same<T, i32>, i64, i32>>;

template <class T> constexpr i32 least = same<T, i32> ? -2147483647 - 1 : same<T, i16> ? -32768 : 0;
template <class T>
constexpr i32 greatest = same<T, i32>   ? 2147483647
                         : same<T, i16> ? 32767
                         : same<T, u16> ? 65535
                                        : 255;

template <class T> DEVICE T smaller(T a, T b) {
    return a < b ? a : b;
}

template <class T> DEVICE T larger(T a, T b) {
    return a > b ? a : b;
}

template <class T> DEVICE T clamp(T value, T low, T high) {
    return smaller(larger(value, low), high);
}

template <class T> DEVICE T absolute(T value) {
    if constexpr (same<T, f32>)
        return fabsf(value);
    else if constexpr (same<T, f64>)
        return fabs(value);
    else if constexpr (same<T, i32>)
        return abs(value);
    else
        return value < 0 ? -value : value;
}

template <class T> DEVICE T quiet_nan() {
    if constexpr (same<T, f32>)
        return __int_as_float(0x7FC00000);
    else
        return __longlong_as_double(0x7FF8000000000000LL);
}

template <class T> DEVICE bool is_not_a_number(T value) {
    return value != value;
}

template <class T> DEVICE bool is_finite(T value) {
    if constexpr (is_real<T>)
        return absolute(value) <= (same<T, f32> ? (T)3.4028234663852886e38 : (T)1.7976931348623157e308);
    else
        return true;
}

/* Conversion instructions have a quarter of the throughput of an addition. */
template <class T> DEVICE f64 to_f64(T value) {
    if constexpr (is_real<T>)
        return value;
    else
        return __hiloint2double(0x43300000, (i32)((u32)(i32)value ^ 0x80000000U)) - 0x1.000008p52;
}

/* To a type that holds the sample exactly. */
template <class To, class From> DEVICE To widened(From value) {
    if constexpr (same<To, f64>)
        return to_f64(value);
    else if constexpr (same<To, f32> && !is_real<From>)
        return __int_as_float(0x4B400000 + value) - 0x1.8p23F;
    else
        return (To)value;
}

/* The rule for storing: nearest, ties to even, saturated; NaN is 0 or canonical. */
template <class To, class From> DEVICE To stored(From value) {
    if constexpr (is_real<To>)
        return value != value ? quiet_nan<To>() : (To)value;
    else if constexpr (same<From, f32>)
        return stored<To>(__float2int_rn(value));
    else if constexpr (same<From, f64>)
        return stored<To>(value != value ? 0 : __double2int_rn(value));
    else
        return (To)clamp<Choose<same<From, i64>, i64, i32>>(value, least<To>, greatest<To>);
}

/* These add the products of two 16-bit lanes, or four bytes, with the bytes of `weights`. NVRTC 12.0 lacks
 * __dp2a_lo and __dp4a. */
DEVICE u32 add_two_products(u32 sum, u32 lanes, u32 weights) {
#if __CUDA_ARCH__ >= 610
    asm("dp2a.lo.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(lanes), "r"(weights));
    return sum;
#else
    return sum + (lanes & 0xFFFF) * (weights & 255) + (lanes >> 16) * (weights >> 8 & 255);
#endif
}

DEVICE u32 add_four_products(u32 sum, u32 bytes, u32 weights) {
#if __CUDA_ARCH__ >= 610
    asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(bytes), "r"(weights));
#else
    for (int shift = 0; shift < 32; shift += 8)
        sum += (bytes >> shift & 255) * (weights >> shift & 255);
#endif
    return sum;
}

/* Signed integers in the order of the samples, with -0 below +0, and every NaN above infinity. */
template <class T> using Key = Choose<same<T, f64>, i64, i32>;

template <class T> DEVICE Key<T> to_key(T value) {
    if constexpr (same<T, f32>) {
        i32 bits = __float_as_int(value);
        return (i32)((u32)(bits ^ (bits >> 31 & 0x7FFFFFFF)) - 0x7FFFFFU);
    } else if constexpr (same<T, f64>) {
        i64 bits = __double_as_longlong(value);
        return (i64)((u64)(bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFFLL)) - 0xFFFFFFFFFFFFFULL);
    } else {
        return value;
    }
}

template <class T> DEVICE T from_key(Key<T> key) {
    if constexpr (same<T, f32>) {
        i32 bits = (i32)((u32)key + 0x7FFFFFU);
        return __int_as_float(bits ^ (bits >> 31 & 0x7FFFFFFF));
    } else if constexpr (same<T, f64>) {
        i64 bits = (i64)((u64)key + 0xFFFFFFFFFFFFFULL);
        return __longlong_as_double(bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFFLL));
    } else {
        return (T)key;
    }
}

template <class T> DEVICE bool is_nan_key(Key<T> key) {
    return is_real<T> && key > (same<T, f32> ? (Key<T>)0x7F000001 : (Key<T>)0x7FE0000000000001LL);
}

/* As in base/sample.h. */
DEVICE u64 vp_order_key(f64 value) {
    const auto bits = (u64)__double_as_longlong(value);
    return bits >> 63 ? ~bits : bits | 1ULL << 63;
}

DEVICE f64 vp_from_order_key(u64 key) {
    return __longlong_as_double((i64)(key >> 63 ? key ^ 1ULL << 63 : ~key));
}

template <class T> DEVICE T load(u64 address) {
    return __ldg(reinterpret_cast<const T *>(address));
}

template <class T> DEVICE void store(u64 address, T value) {
    __stwb(reinterpret_cast<T *>(address), value);
}

/* What the host has set with VP_SET_OWN_ARGS. */
template <class T> DEVICE const T &own_args(const vp_kernel_args &args) {
    return *reinterpret_cast<const T *>(&args.own);
}

/* After vp_describe_skipped, and with SKIPS. NaN is left to the caller. */
template <class T> DEVICE bool is_skipped(const vp_kernel_args &args, T sample) {
    if constexpr (is_real<T>)
        return sample >= (T)args.numbers[2] && sample <= (T)args.numbers[3];
    else
        return (i32)sample == (i32)args.numbers[2];
}

/* The address of (x0, y0) in the block's plane. */
DEVICE u64 origin_of(const vp_plane &plane) {
    return MANY_PLANES ? plane.address + blockIdx.y * plane.z_stride + blockIdx.z * plane.batch_stride
                       : plane.address;
}

DEVICE u64 address_of(const vp_plane &plane, i64 x, i64 y, int channel) {
    return origin_of(plane) + (y - plane.y0) * plane.row_stride + (x - plane.x0) * plane.x_stride +
           channel * plane.channel_stride;
}

/* Of a vector or a state. */
DEVICE u64 *row_of(const vp_plane &rows, int index) {
    return reinterpret_cast<u64 *>(origin_of(rows) + index * rows.row_stride);
}

static __device__ __noinline__ i64 fold_index(int border, i64 index, i64 length) {
    i64 period = border == REFLECT ? 2 * length : 2 * length - 2;
    i64 phase = index < 0 ? index + period : index;
    if (phase < 0 || phase >= period)
        phase = (index % period + period) % period;
    return phase < length ? phase : period - phase - (border == REFLECT);
}

/* The position that stands for `index`, or -1 for a constant or missing sample. */
DEVICE i64 border_index(int border, i64 index, i64 length) {
    if ((u64)index < (u64)length)
        return index;
    if (border == CONSTANT || border == SHRINK)
        return -1;
    if (length == 1 || (border != REFLECT && border != MIRROR))
        return index < 0 ? 0 : length - 1;
    return fold_index(border, index, length);
}

/* Of all that the launch has. */
DEVICE u32 own_plane() {
    return MANY_PLANES ? blockIdx.z * gridDim.y + blockIdx.y : 0;
}

DEVICE i64 own_z(const vp_kernel_args &args) {
    return args.volume.z + blockIdx.y;
}

/* The planes from the block's own to the one that stands for `z`; NO_PLANE for constant or missing samples.
 */
constexpr i64 NO_PLANE = 1LL << 62;
DEVICE i64 planes_to(const vp_kernel_args &args, i64 z) {
    const i64 plane = border_index(args.border, z, args.volume.depth);
    return plane < 0 ? NO_PLANE : plane - own_z(args);
}

/* Where a cell of cell.cuh starts. */
struct Cell {
    i64 x, y;
    int channel; /* 0 unless PLANAR */
};

DEVICE bool is_blank(const vp_kernel_args &args, i64 x, i64 y) {
    return x < args.blank_x || x >= args.width - args.blank_x || y < args.blank_y ||
           y >= args.height - args.blank_y;
}

template <class T> DEVICE T shuffle_xor(T value, int lane_mask) {
    return __shfl_xor_sync(ALL_LANES, value, lane_mask);
}

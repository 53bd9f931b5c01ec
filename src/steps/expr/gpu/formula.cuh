/* The operations of expr/formula.h, in its order. The own argument is a vp_formula_args. It comes after a
 * skeleton, which names the types. */

#include "functions.h"

/* clang-format off */
enum class Do {
    CONSTANT, NUMBER, A, B, X, Y, Z, WIDTH, HEIGHT, DEPTH,
    CONVERT, NEGATE, ABS, SQRT, FLOOR, ROUND, EXP, LOG, SIN, COS,
    ADD, SUBTRACT, MULTIPLY, DIVIDE, FLOOR_DIVIDE, MODULO, POW, ATAN2,
    SHIFT_LEFT, SHIFT_RIGHT, AND, OR, XOR, MIN, MAX,
    LESS, AT_MOST, EQUAL, UNEQUAL, SELECT
};
/* clang-format on */

template <class T> DEVICE T number_of(const vp_kernel_args &args, int index) {
    const f64 bits = args.own.f64[1 + index];
    return is_real<T> ? (T)bits : (T)__double_as_longlong(bits);
}

/* A place has args, x, y, a(dx, dy, dz) and b(dx, dy, dz). */
template <Do what, class T, class Place> DEVICE T source(const Place &at, int dx, int dy, int dz) {
    if constexpr (what == Do::A)
        return (T)at.a(dx, dy, dz);
    else if constexpr (what == Do::B)
        return (T)at.b(dx, dy, dz);
    else if constexpr (what == Do::NUMBER)
        return number_of<T>(at.args, dx);
    else
        return (T)(what == Do::X       ? at.x
                   : what == Do::Y     ? at.y
                   : what == Do::Z     ? own_z(at.args)
                   : what == Do::DEPTH ? at.args.volume.depth
                   : what == Do::WIDTH ? at.args.width
                                       : at.args.height);
}

template <class To, class From> DEVICE To converted(From value) {
    if constexpr (same<To, f64> && same<From, i32>)
        return to_f64(value);
    else
        return (To)value;
}

/* These three are long, and a formula may have thousands of them. */
template <Do what> static __device__ __noinline__ f64 function_of(f64 a, f64 b) {
    switch (what) {
    case Do::EXP: return vp_formula_exp(a);
    case Do::LOG: return vp_formula_log(a);
    case Do::POW: return vp_formula_pow(a, b);
    case Do::ATAN2: return vp_formula_atan2(a, b);
    default: return vp_formula_sine(a, what == Do::COS);
    }
}

static __device__ __noinline__ i64 long_quotient(i64 a, i64 b) {
    return a / b;
}

template <class T> static __device__ __noinline__ T real_modulo(T a, T b) {
    const T rest = same<T, f32> ? (T)fmodf((f32)a, (f32)b) : (T)fmod((f64)a, (f64)b);
    return rest == 0 ? (T)(b < 0 ? -0.0 : 0.0) : (rest < 0) != (b < 0) ? rest + b : rest;
}

template <Do what, class T> DEVICE T on_integers(T a, T b) {
    using Bits = Choose<same<T, i64>, u64, u32>;
    constexpr Bits WIDTH = 8 * sizeof(T);
    if constexpr (what == Do::FLOOR_DIVIDE || what == Do::MODULO) {
        const T divisor = b == 0 || b == -1 ? 1 : b,
                cut = same<T, i64> ? (T)long_quotient(a, divisor) : a / divisor;
        const T rest = a - cut * divisor;
        const bool is_off = rest != 0 && (rest ^ divisor) < 0;
        return what == Do::MODULO ? rest + (is_off ? divisor : 0)
               : b == 0           ? 0
               : b == -1          ? (T)(0 - (Bits)a)
                                  : cut - is_off;
    }
    switch (what) {
    case Do::NEGATE: return (T)(0 - (Bits)a);
    case Do::ABS: return a < 0 ? (T)(0 - (Bits)a) : a;
    case Do::ADD: return (T)((Bits)a + (Bits)b);
    case Do::SUBTRACT: return (T)((Bits)a - (Bits)b);
    case Do::MULTIPLY: return (T)((Bits)a * (Bits)b);
    case Do::SHIFT_LEFT: return (Bits)b < WIDTH ? (T)((Bits)a << b) : 0;
    case Do::SHIFT_RIGHT: return a >> smaller((Bits)b, WIDTH - 1);
    case Do::AND: return a & b;
    case Do::OR: return a | b;
    case Do::XOR: return a ^ b;
    case Do::MIN: return min(a, b);
    default: return max(a, b);
    }
}

template <Do what, class T> DEVICE T on_reals(T a, T b) {
    constexpr bool SINGLE = same<T, f32>;
    if constexpr ((what >= Do::EXP && what <= Do::COS) || what == Do::POW || what == Do::ATAN2)
        return (T)function_of<what>(a, b);
    if constexpr (what == Do::MODULO)
        return real_modulo(a, b);
    /* Keys put -0 below +0. */
    if constexpr (what == Do::MIN || what == Do::MAX)
        return a != a || b != b ? quiet_nan<T>() : (to_key(a) < to_key(b)) == (what == Do::MIN) ? a : b;
    switch (what) {
    case Do::NEGATE: return -a;
    case Do::ABS: return absolute(a);
    case Do::SQRT: return SINGLE ? (T)__fsqrt_rn((f32)a) : (T)__dsqrt_rn(a);
    case Do::FLOOR: return SINGLE ? (T)floorf((f32)a) : (T)floor((f64)a);
    case Do::ROUND: return SINGLE ? (T)rintf((f32)a) : (T)rint((f64)a);
    case Do::ADD: return a + b;
    case Do::SUBTRACT: return a - b;
    case Do::MULTIPLY: return a * b;
    default: return a / b;
    }
}

template <Do what, class T> DEVICE auto operate(T a, T b) {
    if constexpr (what >= Do::LESS)
        return what == Do::LESS ? a < b : what == Do::AT_MOST ? a <= b : what == Do::EQUAL ? a == b : a != b;
    else if constexpr (is_real<T>)
        return on_reals<what>(a, b);
    else
        return on_integers<what>(a, b);
}

/* From a weighted sum to an output, as weighted.h describes it. SUM_TYPE. SHIFT. FINISH is one of the
 * following; the numbers are a scale and an offset, or a divisor and its reciprocal. */
#include "prelude.cuh"

using Sum = SampleType<SUM_TYPE>;
enum { STORE, SCALE, DIVIDE, DIVIDE_WHOLE, DIVIDE_WHOLE_BY_FEW };

/* Adding anything to it changes nothing, not even the sign of a zero. */
constexpr Sum NO_SUM = (Sum)-0.0;

/* Of weights that are few enough to be among the arguments. */
DEVICE Sum small_weight(const vp_kernel_args &args, int index) {
    if constexpr (same<Sum, f64>)
        return (Sum)args.own.f64[index];
    else if constexpr (same<Sum, f32>)
        return (Sum)args.own.f32[index];
    else
        return (Sum)args.own.i32[index];
}

/* A product with the reciprocal, corrected by its remainder, rounds to the same whole number as the quotient.
 */
template <class Out> DEVICE Out finish(const vp_kernel_args &args, Sum sum) {
    if constexpr (SHIFT > 0 && same<Sum, f64>) {
        return (Out)(((i64)sum + (1LL << SHIFT >> 1)) >> SHIFT);
    } else if constexpr (SHIFT > 0) {
        return (Out)(((i32)sum + (i32)(1LL << SHIFT >> 1)) >> SHIFT % 32);
    } else if constexpr (FINISH == STORE) {
        return stored<Out>(sum);
    } else if constexpr (FINISH == SCALE) {
        return stored<Out>(to_f64(sum) * args.numbers[0] + args.numbers[1]);
    } else if constexpr (FINISH == DIVIDE) {
        return stored<Out>(sum / (Sum)args.numbers[0]);
    } else if constexpr (is_real<Out>) {
        return stored<Out>(to_f64(sum) / args.numbers[0]);
    } else if constexpr (FINISH == DIVIDE_WHOLE_BY_FEW && same<Out, u8> && same<Sum, i32>) {
        const f32 divisor = (f32)args.numbers[0], reciprocal = (f32)args.numbers[1];
        const f32 total = widened<f32>(clamp((i32)sum, 0, 1 << 22)), rough = total * reciprocal;
        const f32 quotient = __fmaf_rn(__fmaf_rn(-rough, divisor, total), reciprocal, rough);
        return (Out)__float_as_int(fminf(quotient, 255) + 0x1p23F);
    } else {
        const f64 total = to_f64(sum), rough = total * args.numbers[1];
        return stored<Out>(__fma_rn(__fma_rn(-rough, args.numbers[0], total), args.numbers[1], rough));
    }
}

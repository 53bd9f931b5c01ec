/* The length of a gradient of two or three components. It comes after a skeleton, which names the types. */

enum { L2, L1, SUM, ALONG_X = SUM, ALONG_Y, ALONG_Z };

/* Scaled as the reference scales it. */
template <class T, class... More> DEVICE T length(T g, T k, More... more) {
    constexpr auto limit = (T)(same<T, f32> ? 0x1p50 : 0x1p450), step = (T)(same<T, f32> ? 0x1p100 : 0x1p600);
    T size = ((absolute(g) + absolute(k)) + ... + absolute(more));
    bool large = is_real<A> && size > limit, small = is_real<A> && size < 1 / limit;
    T scale = large ? 1 / step : small ? step : 1, back = large ? step : small ? 1 / step : 1;
    auto square = [&](T component) { return (component * scale) * (component * scale); };
    const T squares = ((square(g) + square(k)) + ... + square(more));
    if constexpr (same<T, f32>)
        return __fsqrt_rn(squares) * back;
    else
        return __dsqrt_rn(squares) * back;
}

/* __fsqrt_rn, without its care for zeros, tiny numbers, infinities and NaN. */
DEVICE f32 root_of_ordinary(f32 square) {
#if __CUDA_ARCH__ >= 500
    f32 inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(square));
    const f32 rough = square * inverse;
    return __fmaf_rn(__fmaf_rn(-rough, rough, square), inverse * 0.5F, rough);
#else
    return __fsqrt_rn(square);
#endif
}

/* Within a few units of its last place. */
DEVICE f32 rough_root(f32 square) {
#if __CUDA_ARCH__ >= 500
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(square));
    return square;
#else
    return __fsqrt_rn(square);
#endif
}

/* For gradients of up to 16-bit samples. Below 2^21, the rough root is off by at most 1, which its remainder
 * shows. */
DEVICE i32 rounded_length(i32 g, i32 k) {
    const f32 run = widened<f32>(g), rise = widened<f32>(k);
    const i32 root = __float_as_int(rough_root(__fmaf_rn(run, run, rise * rise)) + 0x1p23F) - 0x4B000000;
    const auto rest = (i32)((u32)g * g + (u32)k * k - (u32)root * root);
    return root + (rest > root) - (rest + larger(root, 1) <= 0);
}

/* The same in a volume, where it stops at 2^17. */
DEVICE i32 rounded_length(i32 g, i32 k, i32 m) {
    const f32 rough = rough_root(__fmaf_rn((f32)g, (f32)g, __fmaf_rn((f32)k, (f32)k, (f32)m * (f32)m)));
    const i32 root = __float_as_int(fminf(rough, 0x1p17F) + 0x1p23F) - 0x4B000000;
    const auto rest = (i32)((u32)g * g + (u32)k * k + (u32)m * m - (u32)root * root);
    return root + (rest > root) - (rest <= -larger(root, 1));
}

/* sobel, scharr and prewitt: differences are weighed by OUTER, MIDDLE and OUTER. */
#include "gradient.cuh"

constexpr u32 MOST = 0x00FF00FF;

#if __CUDA_ARCH__ >= 800
/* The bits of a whole number below 2048 are also those of a half-precision multiple of 2^-24. Such sums are
 * exact, take no bias, get their absolute values for nothing, and leave the integer unit alone. */
constexpr bool HAS_HALVES = 2 * OUTER + MIDDLE <= 4;
#define HALVES(code, result, ...) asm("{.reg .b32 p, q; " code "}" : "=r"(result) : __VA_ARGS__)
#else
constexpr bool HAS_HALVES = false;
#define HALVES(code, result, ...) result = 0
#endif

/* Each is a sign and a magnitude. */
DEVICE Gradients two_gradients_in_halves(const TileA &a, int row, int x) {
    u32 differences[3], sums[3];
    UNROLLED
    for (int i = 0; i < 3; i++) {
        const u32 left = two_bytes(a, row + i - 1, x - STEP), right = two_bytes(a, row + i - 1, x + STEP);
        HALVES("sub.f16x2 %0, %1, %2;", differences[i], "r"(right), "r"(left));
        sums[i] = left + right + two_bytes(a, row + i - 1, x) * MIDDLE;
    }
    Gradients gradients;
    HALVES("fma.rn.f16x2 p, %2, %4, %1; add.f16x2 %0, p, %3;", gradients.across, "r"(differences[0]),
           "r"(differences[1]), "r"(differences[2]), "r"(MIDDLE == 2 ? 0x40004000 : 0x3C003C00));
    HALVES("sub.f16x2 %0, %1, %2;", gradients.down, "r"(sums[2]), "r"(sums[0]));
    return gradients;
}

/* The outputs for the bytes x and x + 2. */
DEVICE u32 two_outputs(const TileA &a, int row, int x) {
    const Gradients gradients = HAS_HALVES && NORM <= L1 ? two_gradients_in_halves(a, row, x)
                                                         : two_gradients(a, row, x, OUTER, MIDDLE);
    if constexpr (NORM > L1)
        return two_signed(NORM == ALONG_X ? gradients.across : gradients.down);
    u32 run = two_magnitudes(gradients.across), rise = two_magnitudes(gradients.down);
    if constexpr (NORM == L1) {
        u32 sum = run + rise - 2 * BIAS;
        if constexpr (HAS_HALVES)
            HALVES("abs.f16x2 p, %1; abs.f16x2 q, %2; add.f16x2 %0, p, q;", sum, "r"(gradients.across),
                   "r"(gradients.down));
        return same<Out, u8> ? __vminu2(sum, MOST) : sum;
    }
    run = __vminu2(run, BIAS + MOST);
    rise = __vminu2(rise, BIAS + MOST);
    if constexpr (HAS_HALVES) {
        HALVES("abs.f16x2 p, %1; min.f16x2 %0, p, %2;", run, "r"(gradients.across), "r"(MOST));
        HALVES("abs.f16x2 p, %1; min.f16x2 %0, p, %2;", rise, "r"(gradients.down), "r"(MOST));
        return two_byte_lengths(__byte_perm(run, rise, 0x1140), __byte_perm(run, rise, 0x1162));
    }
    const u32 pairs = __byte_perm(run, rise, 0x6240);
    return two_byte_lengths(pairs & 0xFFFF, pairs >> 16);
}

COMPUTE {
    if constexpr (same<A, u8> && (NORM == L1 ? sizeof(Out) <= 2 : same<Out, Choose<NORM == L2, u8, i16>>)) {
        FOR_EACH_OUTPUT(row, x, 4) {
            set_four(out, row, x, two_outputs(a, row, x), two_outputs(a, row, x + 1));
        }
    } else {
        FOR_EACH_OUTPUT(row, x, 1) {
            auto across = gradient_at<Gradient>(a, row, x, false, OUTER, MIDDLE);
            auto down = gradient_at<Gradient>(a, row, x, true, OUTER, MIDDLE);
            out.set(row, x,
                    NORM <= L1 ? strength(across, down) : stored<Out>(NORM == ALONG_X ? across : down));
        }
    }
}

#undef HALVES

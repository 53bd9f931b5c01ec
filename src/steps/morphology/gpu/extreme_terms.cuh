/* What the large windows of erode and dilate compare. Samples of up to 16 bits go two to a term. */
#include "extreme.cuh"

using A = SampleType<A_TYPE>;
constexpr bool HOLDS_TWO = sizeof(A) <= 2;
using Term = Choose<HOLDS_TWO, u32, Key<A>>;
constexpr Term NO_TERM =
    HOLDS_TWO ? (Term)((u16)(GREATEST ? least<A> : greatest<A>)*0x10001U) : (Term)WORST<A>;

/* The sample fills both halves. */
DEVICE Term term_of(A sample) {
    return HOLDS_TWO ? (Term)((u16)sample * 0x10001U) : (Term)ranked(sample);
}

DEVICE Term combined(Term a, Term b) {
    if constexpr (!HOLDS_TWO)
        return max(a, b);
    else if constexpr (same<A, i16>)
        return GREATEST ? __vmaxs2(a, b) : __vmins2(a, b);
    else
        return GREATEST ? __vmaxu2(a, b) : __vminu2(a, b);
}

/* Of the lower half. */
DEVICE A output_of(const vp_kernel_args & /* args */, Term best) {
    return HOLDS_TWO ? (A)best : unranked<A>((Key<A>)best);
}

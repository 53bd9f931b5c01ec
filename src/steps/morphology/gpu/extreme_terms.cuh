/* What the large windows of erode and dilate compare. Samples of up to 16 bits go two to a term. */
#include "extreme.cuh"

using A = SampleType<A_TYPE>;

#include "lanes.cuh"

using Term = Choose<PAIRED, u32, Key<A>>;
constexpr Term NO_TERM = PAIRED ? (Term)((u16)(GREATEST ? least<A> : greatest<A>)*0x10001U) : (Term)WORST<A>;

/* The sample fills both halves. */
DEVICE Term term_of(A sample) {
    return PAIRED ? (Term)((u16)sample * 0x10001U) : (Term)ranked(sample);
}

DEVICE Term combined(Term a, Term b) {
    return GREATEST || !PAIRED ? higher(a, b) : lower(a, b);
}

/* Of the lower half. */
DEVICE A output_of(const vp_kernel_args & /* args */, Term best) {
    return PAIRED ? (A)best : unranked<A>((Key<A>)best);
}

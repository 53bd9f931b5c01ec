/* A line of erode or dilate whose stretches fit shared memory. */
#include "extreme.cuh"

using A = SampleType<A_TYPE>;
using Out = A;
using Term = Key<A>;
constexpr Term NO_TERM = WORST<A>;

DEVICE Term term_of(A sample) {
    return ranked(sample);
}

DEVICE Term combined(Term a, Term b) {
    return max(a, b);
}

DEVICE Out output_of(const vp_kernel_args & /* args */, Term best) {
    return unranked<A>(best);
}

#include "stretches.cuh"

/* A line of a box that is summed by stretches. */
#include "sums.cuh"

using A = SampleType<A_TYPE>;
using Out = SampleType<OUT_TYPE>;
using Term = Sum;
constexpr Term NO_TERM = NO_SUM;

DEVICE Term term_of(A sample) {
    return widened<Sum>(sample);
}

DEVICE Term combined(Term a, Term b) {
    return a + b;
}

DEVICE Out output_of(const vp_kernel_args &args, Term sum) {
    return finish<Out>(args, sum);
}

#include "stretches.cuh"

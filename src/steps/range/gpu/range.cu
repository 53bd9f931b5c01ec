/* The range of each channel's finite samples. */
#include "key_range.cuh"

struct FiniteRange {
    const vp_kernel_args &args;
    KeyRange range;

    DEVICE void add(A sample, u32 /* channel */) {
        if (is_finite(sample) && !(SKIPS && is_skipped(args, sample)))
            range.add(sample);
    }
};

KERNEL {
    FiniteRange finite = {args, {}};
    add_all(args, finite);
    finite.range.merge_into(row_of(args.out, own_channel(args)));
}

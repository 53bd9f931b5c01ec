/* The range of each channel's finite samples. */
#include "key_range.cuh"

struct FiniteRange {
    KeyRange range;

    DEVICE void add(A sample, u32 /* channel */) {
        if (is_finite(sample))
            range.add(sample);
    }
};

KERNEL {
    FiniteRange finite;
    add_all(args, finite);
    finite.range.merge_into(row_of(args.out, own_channel(args)));
}

/* SCALED: numbers[0] and numbers[1] are a scale and an offset to apply. */
#include "cell.cuh"

COMPUTE {
    FOR_EACH_OUTPUT(row, sample, 1) {
        if constexpr (SCALED)
            out.set(row, sample, stored<Out>(to_f64(a.at(row, sample)) * args.numbers[0] + args.numbers[1]));
        else
            out.set(row, sample, stored<Out>(a.at(row, sample)));
    }
}

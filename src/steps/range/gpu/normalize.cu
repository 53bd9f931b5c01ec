/* The numbers are a ruler, and what is added to its measure. */
#include "cell.cuh"

COMPUTE {
    FOR_EACH_OUTPUT(row, sample, 1) {
        out.set(row, sample, stored<Out>(measure(args, to_f64(a.at(row, sample))) + args.numbers[4]));
    }
}

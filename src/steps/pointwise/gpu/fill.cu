#include "cell.cuh"

COMPUTE {
    const Out value = stored<Out>(args.numbers[0]);
    FOR_EACH_OUTPUT(row, sample, 1) {
        out.set(row, sample, value);
    }
}

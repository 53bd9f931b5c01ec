/* `b` is the input's range. */
#include "cell.cuh"

#include "ruler.h"

COMPUTE {
    const u64 keys[2] = {load<u64>(origin_of(args.b)), load<u64>(origin_of(args.b) + 8)};
    const vp_range normal = {is_real<Out> ? 0.0 : least<Out>, is_real<Out> ? 1.0 : greatest<Out>};
    const vp_stretch stretch = vp_make_stretch(vp_range_of(keys), normal);
    FOR_EACH_OUTPUT(row, sample, 1) {
        const Out result = stored<Out>(vp_measure(&stretch.ruler, to_f64(a.at(row, sample))) + stretch.least);
        out.set(row, sample,
                SKIPS && is_skipped<A>(args, a.at(row, sample)) ? stored<Out>(quiet_nan<f32>()) : result);
    }
}

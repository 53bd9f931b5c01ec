/* INVERT. LEVELS: 0 if numbers[0] is the level. Otherwise `table` holds one for each channel, and those of a
 * cell repeat after LEVELS samples. */
#include "cell.cuh"

COMPUTE {
    Wide<A> levels[LEVELS ? LEVELS : 1] = {(Wide<A>)args.numbers[0]};
    const int channels = LEVELS && LEVELS < CELL_SAMPLES ? LEVELS : args.channels;
    int channel = LEVELS ? (int)((u64)(cell.x + (i64)CELL_SAMPLES * channels) % channels) : 0;
    UNROLLED
    for (int i = 0; i < LEVELS; i++, channel = channel + 1 == channels ? 0 : channel + 1)
        levels[i] = (Wide<A>)load<f64>(args.table + 8LL * channel);
    FOR_EACH_OUTPUT(row, sample, 1) {
        Wide<A> value = a.at(row, sample), level = levels[sample % (LEVELS ? LEVELS : 1)];
        out.set(row, sample, (INVERT ? value <= level : value > level) ? 255 : 0);
    }
}

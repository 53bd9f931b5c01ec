/* INVERT. LEVELS: 0 if numbers[0] is the level. Otherwise `b` holds one for each channel, and those
 * of a cell repeat after LEVELS samples. */
#include "cell.cuh"

/* A byte is above the level exactly if adding 255 - level to it carries. */
DEVICE u32 four_bytes(u32 bytes, int level) {
    const u32 addend = (255 - level) * 0x00010001;
    const u32 carries =
        __byte_perm((bytes & 0x00FF00FF) + addend, __byte_perm(bytes, 0, 0x4341) + addend, 0x7351);
    return INVERT ? ~(carries * 255) : carries * 255;
}

COMPUTE {
    if constexpr (same<A, u8> && LEVELS <= 1 && !SKIPS) {
        const int level = (int)(LEVELS ? load<f64>(origin_of(args.b)) : args.numbers[0]);
        FOR_EACH_OUTPUT(row, sample, 4) {
            out.set_word(row, sample, four_bytes(a.word(row, sample), level));
        }
        return;
    }
    Wide<A> levels[LEVELS ? LEVELS : 1] = {(Wide<A>)args.numbers[0]};
    const int channels = LEVELS && LEVELS < CELL_SAMPLES ? LEVELS : args.channels;
    int channel = LEVELS ? (int)((u64)(cell.x + (i64)CELL_SAMPLES * channels) % channels) : 0;
    UNROLLED
    for (int i = 0; i < LEVELS; i++, channel = channel + 1 == channels ? 0 : channel + 1)
        levels[i] = (Wide<A>)load<f64>(origin_of(args.b) + 8LL * channel);
    FOR_EACH_OUTPUT(row, sample, 1) {
        Wide<A> value = a.at(row, sample), level = levels[sample % (LEVELS ? LEVELS : 1)];
        out.set(row, sample,
                (INVERT ? value <= level : value > level) &&
                        !(SKIPS && is_skipped<A>(args, a.at(row, sample)))
                    ? 255
                    : 0);
    }
}

/* INVERT. BY_CHANNEL: `table` holds a level for each channel; otherwise numbers[0] is the level. */
#include "cell.cuh"

COMPUTE {
    int channel = BY_CHANNEL ? (int)((cell.x % args.channels + args.channels) % args.channels) : 0;
    UNROLLED for (int sample = 0; sample < CELL_SAMPLES; sample++) {
        const auto level = (Wide<A>)(BY_CHANNEL ? load<f64>(args.table + 8LL * channel) : args.numbers[0]);
        UNROLLED for (int row = 0; row < CELL_ROWS; row++)
            out.set(row, sample, (INVERT ? a.at(row, sample) <= level : a.at(row, sample) > level) ? 255 : 0);
        channel = channel + 1 == args.channels ? 0 : channel + 1;
    }
}

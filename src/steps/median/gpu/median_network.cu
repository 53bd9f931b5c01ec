/* A generated selection network, run once for each channel of the cell. "program.inc" is what
 * vp_write_network makes.
 * AVERAGES: the result is the mean of the two middles. Paired lanes hold the two halves of the cell. */
#include "cell_lanes.cuh"
#include "middle.cuh"

constexpr int HALF = CELL_SAMPLES / 2;

DEVICE Lane tile_lane(const TileA &a, int row, int x) {
    if constexpr (!PAIRED)
        return to_lane(a.at(row, x));
    int first = TileA::byte_in_home(x), second = 4 + TileA::byte_in_home(x + HALF), next = bytes_of<A> - 1;
    return (Lane)__byte_perm(a.home(row, x), a.home(row, x + HALF),
                             first | (first + next) << 4 | second << 8 | (second + next) << 12);
}

template <class T> DEVICE void finish(TileOut &out, int row, int x, T low, T high, T largest) {
    if constexpr (!PAIRED) {
        out.set(row, x,
                AVERAGES ? middle_mean(from_lane(low, largest), from_lane(high, largest))
                         : from_lane(high, largest));
    } else if constexpr (AVERAGES) {
        out.set(row, x, middle_mean((A)low, (A)high));
        out.set(row, x + HALF, middle_mean((A)(low >> 16), (A)(high >> 16)));
    } else {
        out.set_bytes(row, x, high, 0);
        out.set_bytes(row, x + HALF, high, 2);
    }
}

#define INPUT(x, y) tile_lane(a, (y)-UP, ((x)-LEFT) * STEP + channel)
#define OUTPUT(x, y, low, high, largest) finish(out, y, (x)*STEP + channel, low, high, largest)

template <int channel> DEVICE void run_network(const TileA &a, TileOut &out) {
#include "program.inc"
    if constexpr (channel + 1 < STEP)
        run_network<channel + 1>(a, out);
}

COMPUTE {
    run_network<0>(a, out);
}

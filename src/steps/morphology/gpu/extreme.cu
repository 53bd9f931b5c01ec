/* erode and dilate with a small window. Each row's chords grow from the centre outward, so that the compiler
 * shares them between the outputs that need them. */
#include "extreme.cuh"

#include "cell_lanes.cuh"

constexpr bool RANKS = is_real<A> && !SORTS_FLOATS;

DEVICE Lane value_at(const TileA &a, int row, int x) {
    return RANKS ? (Lane)ranked(a.at(row, x)) : lane_at(a, row, x);
}

DEVICE Lane better(Lane a, Lane b) {
    return GREATEST || RANKS ? higher(a, b) : lower(a, b);
}

DEVICE Lane chord(const TileA &a, int row, int x, int dy) {
    Lane best = value_at(a, row, x);
    UNROLLED
    for (int dx = 1; dx <= larger(LEFT, RIGHT); dx++) {
        if (dx <= LEFT && holds(LEFT, dx, dy))
            best = better(best, value_at(a, row, x - dx * STEP));
        if (dx <= RIGHT && holds(LEFT, dx, dy))
            best = better(best, value_at(a, row, x + dx * STEP));
    }
    return best;
}

DEVICE void column_of_extremes(const TileA &a, int x, Lane *best) {
    Lane full[UP + CELL_ROWS + DOWN];
    UNROLLED
    for (int row = -UP; row < CELL_ROWS + DOWN; row++)
        full[row + UP] = chord(a, row, x, 0);
    UNROLLED
    for (int row = 0; row < CELL_ROWS; row++) {
        best[row] = full[row + UP];
        UNROLLED
        for (int dy = -UP; dy <= DOWN; dy++)
            if (dy)
                best[row] =
                    better(best[row], SHAPE == RECT ? full[row + dy + UP] : chord(a, row + dy, x, dy));
    }
}

COMPUTE {
    UNROLLED
    for (int x = 0; x < CELL_SAMPLES; x += PAIRED ? 4 / bytes_of<A> : 1) {
        Lane first[CELL_ROWS], second[CELL_ROWS];
        column_of_extremes(a, x, first);
        if constexpr (same<A, u8>)
            column_of_extremes(a, x + 1, second);
        UNROLLED
        for (int row = 0; row < CELL_ROWS; row++) {
            if constexpr (same<A, u8>)
                out.set_word(row, x, __byte_perm((u32)first[row], (u32)second[row], 0x7351));
            else if constexpr (PAIRED)
                out.set_word(row, x, (u32)first[row]);
            else
                out.set(row, x, RANKS ? unranked<A>((Key<A>)first[row]) : stored<A>(first[row]));
        }
    }
}

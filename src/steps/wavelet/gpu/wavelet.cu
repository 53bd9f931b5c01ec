/* Faber-Schauder steps of LEVELS levels. A cell is a whole number of the coarsest squares, so the pattern of
 * parents is the same in every cell, and the column and row after it complete them.
 *
 * MODE is one of the following. HAS_ANCHORS: `b` holds the samples that would be kept. */
#include "cell.cuh"

enum { FORWARD, INVERSE, MAGNITUDES };
constexpr int SQUARE = 1 << LEVELS, PIXELS = CELL_SAMPLES / STEP;

/* `in_line`: the four are `a` and `d` twice each. */
template <class T> DEVICE Wide<T> mean_of_four(Wide<T> a, Wide<T> b, Wide<T> c, Wide<T> d, bool in_line) {
    if constexpr (is_real<T>)
        return (a + b + c + d) * (T)0.25;
    else
        return in_line ? (a + d) >> 1 : (a + b + c + d) >> 2;
}

/* Only i32 wraps; a forward transform's other types hold every coefficient. */
template <class T> DEVICE T coefficient(Wide<A> value) {
    if constexpr (is_real<T> || (MODE == INVERSE && !same<T, i32>))
        return stored<T>(value);
    else
        return (T)value;
}

DEVICE int span_of(int at) {
    at |= SQUARE;
    return at & -at;
}

/* One channel of a cell. `columns` and `rows` of it lie inside the array. */
template <bool rim> struct Square {
    Wide<A> values[CELL_ROWS + DOWN][PIXELS + 1];
    int columns, rows;

    DEVICE Wide<A> predict(int x, int y) const {
        int span = span_of(x | y), dx = x & span, dy = y & span;
        bool right = !rim || x + dx < columns, below = !rim || y + dy < rows;
        Wide<A> near = values[y - dy][x - dx], across = right ? values[y - dy][x + dx] : near;
        Wide<A> under = below ? values[y + dy][x - dx] : near;
        Wide<A> far = right ? (below ? values[y + dy][x + dx] : across) : under;
        return mean_of_four<A>(near, across, under, far, !dx || !dy);
    }
};

DEVICE Out anchor(const vp_kernel_args &args, const Cell &cell, int x, int y, int channel) {
    const vp_plane &b = args.b;
    return load<Out>(address_of(b, clamp((cell.x / STEP + x) / SQUARE, b.x0, b.x1 - 1),
                                clamp((cell.y + y) / SQUARE, b.y0, b.y1 - 1), cell.channel + channel));
}

#define FOR_EACH_POINT(x, y, columns, rows) \
    UNROLLED \
    for (int y = 0; (y) < (rows); (y)++) \
        UNROLLED \
    for (int x = 0; (x) < (columns); (x)++)

template <bool rim> DEVICE void invert(Square<rim> &square) {
    UNROLLED
    for (int level = LEVELS - 1; level >= 0; level--) {
        FOR_EACH_POINT(x, y, PIXELS + 1, CELL_ROWS + DOWN) {
            if (span_of(x | y) == 1 << level)
                square.values[y][x] = coefficient<A>(square.values[y][x] + square.predict(x, y));
        }
    }
}

template <bool rim> DEVICE Out output_at(const Square<rim> &square, int x, int y) {
    bool kept = span_of(x | y) == SQUARE;
    if (MODE == MAGNITUDES && kept)
        return stored<Out>(quiet_nan<f32>());
    if (MODE == INVERSE || kept)
        return is_real<Out> ? stored<Out>(square.values[y][x]) : (Out)square.values[y][x];
    Wide<A> detail = square.values[y][x] - square.predict(x, y);
    return coefficient<Out>(MODE == MAGNITUDES ? absolute(detail) : detail);
}

/* A loop over the channels would be too long for the compiler to unroll, which puts the tiles in memory. */
template <bool rim, int channel>
DEVICE void transform(const vp_kernel_args &args, const Cell &cell, const TileA &a, TileOut &out) {
    Square<rim> square;
    square.columns = within_cell(args.width, cell.x / STEP, PIXELS + 1);
    square.rows = within_cell(args.height, cell.y, CELL_ROWS + 1);
    FOR_EACH_POINT(x, y, PIXELS + 1, CELL_ROWS + DOWN) {
        bool anchored = HAS_ANCHORS && MODE == INVERSE && span_of(x | y) == SQUARE;
        square.values[y][x] = anchored ? (A)anchor(args, cell, x, y, channel) : a.at(y, x * STEP + channel);
    }
    if constexpr (MODE == INVERSE)
        invert(square);
    FOR_EACH_POINT(x, y, PIXELS, CELL_ROWS) {
        bool anchored = HAS_ANCHORS && MODE != INVERSE && span_of(x | y) == SQUARE;
        out.set(y, x * STEP + channel,
                anchored ? anchor(args, cell, x, y, channel) : output_at(square, x, y));
    }
    if constexpr (channel + 1 < STEP)
        transform<rim, channel + 1>(args, cell, a, out);
}

COMPUTE {
    transform<rim, 0>(args, cell, a, out);
}

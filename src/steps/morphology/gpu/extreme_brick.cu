/* erode and dilate with a small window in three dimensions. Each chord grows from its centre outward,
 * so that the compiler shares it between the outputs that need it. */
#include "extreme.cuh"

#include "brick_lanes.cuh"

constexpr bool RANKS = is_real<A> && !SORTS_FLOATS;

struct Extremes : SortedLanes {
    static DEVICE Lane lane_of(A first, A second) {
        return RANKS ? (Lane)ranked(first) : SortedLanes::lane_of(first, second);
    }

    static DEVICE Lane better(Lane a, Lane b) {
        return GREATEST || RANKS ? higher(a, b) : lower(a, b);
    }

    static DEVICE Lane chord(const BrickCell<Lane> &cell, int row, int plane, int dy, int dz) {
        Lane best = cell.at(0, row + dy, plane + dz);
        UNROLLED
        for (int dx = 1; dx <= LEFT; dx++)
            if (holds(LEFT, dx, dy, dz))
                best = better(best,
                              better(cell.at(-dx, row + dy, plane + dz), cell.at(dx, row + dy, plane + dz)));
        return best;
    }

    static DEVICE Lane of_ball(const BrickCell<Lane> &cell, int row, int plane) {
        Lane best = cell.at(0, row, plane);
        UNROLLED
        for (int dz = -LEFT; dz <= LEFT; dz++)
            UNROLLED
        for (int dy = -LEFT; dy <= LEFT; dy++)
            if (holds(LEFT, 0, dy, dz))
                best = better(best, chord(cell, row, plane, dy, dz));
        return best;
    }

    template <int before, int after, class Term> static DEVICE Lane best_of(Term term) {
        Lane best = term(-before);
        UNROLLED
        for (int k = 1 - before; k <= after; k++)
            best = better(best, term(k));
        return best;
    }

    static DEVICE Lane of_box(const BrickCell<Lane> &cell, int row, int plane) {
        return best_of<FRONT, BACK>([&](int dz) {
            return best_of<UP, DOWN>([&](int dy) {
                return best_of<LEFT, RIGHT>([&](int dx) { return cell.at(dx, row + dy, plane + dz); });
            });
        });
    }

    static DEVICE void compute(BrickCell<Lane> &cell) {
        FOR_EACH_OUTPUT(row, plane) {
            const Lane best = SHAPE == RECT ? of_box(cell, row, plane) : of_ball(cell, row, plane);
            if constexpr (PAIRED)
                cell.set(row, plane, (A)best, second_of(best));
            else
                cell.set(row, plane, RANKS ? unranked<A>((Key<A>)best) : stored<A>(best));
        }
    }
};

KERNEL {
    run_bricks<Extremes>(args);
}

/* A generated selection network in three dimensions. "program.inc" is what vp_write_network makes; its x is
 * the row here, its y the plane, and its depth goes along x. AVERAGES: the result is the mean of the two
 * middles. */
#include "brick_lanes.cuh"
#include "middle.cuh"

constexpr int WIDTH = LEFT + 1 + RIGHT;

#define INPUT(x, y) cell.at((x) % WIDTH - LEFT, (x) / WIDTH - UP, (y)-FRONT)
#define OUTPUT(x, y, low, high, largest) finish(cell, x, y, low, high, largest)

struct Network : SortedLanes {
    template <class T>
    static DEVICE void finish(BrickCell<T> &cell, int row, int plane, T low, T high, T largest) {
        auto middle = [](A first, A second) { return AVERAGES ? middle_mean(first, second) : second; };
        if constexpr (PAIRED)
            cell.set(row, plane, middle((A)low, (A)high), middle(second_of(low), second_of(high)));
        else
            cell.set(row, plane, middle(from_lane(low, largest), from_lane(high, largest)));
    }

    static DEVICE void compute([[maybe_unused]] BrickCell<Lane> &cell) {
#include "program.inc"
    }
};

KERNEL {
    run_bricks<Network>(args);
}

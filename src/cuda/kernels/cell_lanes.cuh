/* The lanes of a cell. */
#include "cell.cuh"

#include "lanes.cuh"

/* Bytes need no unpacking: the high byte of a 16-bit lane decides its order, whatever the low one is. So a
 * lane of u8 holds samples x and x + 2, and one of 16 bits x and x + 1. */
DEVICE Lane lane_at(const TileA &a, int row, int x) {
    if constexpr (PAIRED)
        return (Lane)a.word(row, same<A, u8> ? x - 1 : x);
    else
        return to_lane(a.at(row, x));
}

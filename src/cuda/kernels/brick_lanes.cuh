/* Bricks of the lanes that selection networks sort. */
#include "brick.cuh"

#include "lanes.cuh"

/* A step's type starts from this. */
struct SortedLanes {
    using Lane = ::Lane;

    static DEVICE Lane lane_of(A first, A second) {
        if constexpr (PAIRED)
            return (Lane)__byte_perm((u32)first, (u32)second, 0x5410);
        else
            return to_lane(first);
    }
};

template <class T> DEVICE A second_of(T lane) {
    return (A)((u32)lane >> 16);
}

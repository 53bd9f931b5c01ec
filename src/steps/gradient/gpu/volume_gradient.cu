/* sobel, scharr, prewitt and laplacian in a volume, computed in SUM_TYPE. NORM is -1 for the last. OUTER and
 * MIDDLE are the taps. */
#include "brick.cuh"

#include "length.cuh"

template <class T> static __device__ __noinline__ T scaled_length(T x, T y, T z) {
    return length(x, y, z);
}

struct Gradients {
    using Lane = SampleType<SUM_TYPE>;
    using Cell = BrickCell<Lane>;

    static DEVICE Lane lane_of(A sample, A /* second */) {
        return widened<Lane>(sample);
    }

    template <class Term> static DEVICE Lane weighed(Term term) {
        return (term(-1) + term(1)) * (Lane)OUTER + term(0) * (Lane)MIDDLE;
    }

    static DEVICE Lane along(const Cell &cell, int row, int plane, int norm) {
        return weighed([&](int k) {
            return weighed([&](int i) {
                return norm == ALONG_X   ? cell.at(1, row + i, plane + k) - cell.at(-1, row + i, plane + k)
                       : norm == ALONG_Y ? cell.at(i, row + 1, plane + k) - cell.at(i, row - 1, plane + k)
                                         : cell.at(i, row + k, plane + 1) - cell.at(i, row + k, plane - 1);
            });
        });
    }

    static DEVICE Lane result_at(const Cell &cell, int row, int plane) {
        if constexpr (NORM < 0)
            return (cell.at(-1, row, plane) + cell.at(1, row, plane)) +
                   (cell.at(0, row - 1, plane) + cell.at(0, row + 1, plane)) +
                   (cell.at(0, row, plane - 1) + cell.at(0, row, plane + 1)) - 6 * cell.at(0, row, plane);
        else if constexpr (NORM >= ALONG_X)
            return along(cell, row, plane, NORM);
        else
            return strength(along(cell, row, plane, ALONG_X), along(cell, row, plane, ALONG_Y),
                            along(cell, row, plane, ALONG_Z));
    }

    template <class T> static DEVICE T strength(T x, T y, T z) {
        if constexpr (NORM == L1)
            return absolute(x) + absolute(y) + absolute(z);
        else if constexpr (is_real<T>)
            return length(x, y, z);
        else
            return rounded_length(x, y, z);
    }

    /* Squares from 2^-90 to 2^90 need no scaling, and their roots no care. One branch serves a plane of the
     * cell. */
    template <class T> static DEVICE void compute_lengths(BrickCell<T> &cell, int plane) {
        constexpr u32 LEAST = 0x12800000, RANGE = 0x5A000000;
        T parts[CELL_ROWS][3];
        u32 furthest = 0;
        UNROLLED
        for (int row = 0; row < CELL_ROWS; row++) {
            T *const part = parts[row];
            UNROLLED
            for (int axis = 0; axis < 3; axis++)
                part[axis] = along(cell, row, plane, ALONG_X + axis);
            const f32 squares = part[0] * part[0] + part[1] * part[1] + part[2] * part[2];
            furthest = larger(furthest, (u32)__float_as_int(squares) - LEAST);
            cell.set(row, plane, (Out)root_of_ordinary(squares));
        }
        if (furthest >= RANGE) {
            UNROLLED
            for (int row = 0; row < CELL_ROWS; row++)
                cell.set(row, plane, stored<Out>(scaled_length(parts[row][0], parts[row][1], parts[row][2])));
        }
    }

    static DEVICE void compute(Cell &cell) {
        if constexpr (NORM == L2 && same<Lane, f32> && same<Out, f32>) {
            UNROLLED
            for (int plane = 0; plane < CELL_PLANES; plane++)
                compute_lengths(cell, plane);
        } else {
            FOR_EACH_OUTPUT(row, plane)
                cell.set(row, plane, stored<Out>(result_at(cell, row, plane)));
        }
    }
};

KERNEL {
    run_bricks<Gradients>(args);
}

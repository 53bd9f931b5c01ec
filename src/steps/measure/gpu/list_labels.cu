/* Lists the samples that have no equal one to the left or above, which is about one for each object. A_TYPE.
 */
#include "prelude.cuh"

#include "ruler.h"

#include "moments.h"

#include "objects.cuh"

using A = SampleType<A_TYPE>;

KERNEL {
    const vp_measure_args &own = own_args<vp_measure_args>(args);
    const Column<A, VP_LISTED_ROWS> column(args.a, own);
    A labels[VP_LISTED_ROWS + 1];
    UNROLLED
    for (int row = -1; row < VP_LISTED_ROWS; row++)
        labels[row + 1] = column.at(0, row);
    UNROLLED
    for (int row = 0; row < VP_LISTED_ROWS; row++) {
        const A label = labels[row + 1];
        if (label == 0 || label == labels[row] || label == column.at(-1, row) ||
            label == column.at(1, row - 1) ||
            (column.z && label == load<A>(column.address + row * args.a.row_stride - args.a.z_stride)))
            continue;
        store(own.list + 8 + sizeof(A) * atomicAdd(reinterpret_cast<u32 *>(own.list), 1U), label);
    }
}

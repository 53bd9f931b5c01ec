/* A thread makes one row of the table. */
#include "prelude.cuh"

#include "ruler.h"

#include "moments.h"

#include "objects.cuh"

KERNEL {
    const vp_measure_args &own = own_args<vp_measure_args>(args);
    const i64 index = (i64)blockIdx.x * THREADS + threadIdx.x;
    if (index < own.count)
        vp_finish_object(
            row_at(own, index), &own.of, own.item, own.keys ? load<i64>(own.keys + 8 * index) : index + 1,
            {reinterpret_cast<u8 *>(args.out.address + index * args.out.row_stride), args.out.x_stride});
}

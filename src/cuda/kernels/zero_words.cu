/* One block sets `count` words at `out` to 0. */
#include "prelude.cuh"

KERNEL {
    for (u32 i = threadIdx.x; i < args.count; i += THREADS)
        store<u32>(args.out.address + 4ULL * i, 0);
}

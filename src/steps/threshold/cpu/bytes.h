/* Counting bytes, which histogram needs too. */
#ifndef VP_THRESHOLD_CPU_BYTES_H
#define VP_THRESHOLD_CPU_BYTES_H

#include "cpu/kernels/vector.h"

/* Adds one channel of u8 to the counts. */
void KERNEL(count_bytes)(const vp_view *view, uint64_t counts[256]);

#endif

/* Counting the values of bytes. */
#ifndef VP_HISTOGRAM_CPU_BYTES_H
#define VP_HISTOGRAM_CPU_BYTES_H

#include "cpu/kernels/vector.h"

enum { BYTE_VALUES = 256 };

/* Adds one channel of u8 to the counts. */
void KERNEL(count_bytes)(const vp_view *view, uint64_t counts[BYTE_VALUES]);

#endif

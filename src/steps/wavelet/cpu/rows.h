/* The vector kernels of the wavelet steps, which take a row at a time. */
#ifndef VP_WAVELET_CPU_ROWS_H
#define VP_WAVELET_CPU_ROWS_H

#include "cpu/kernels/vector.h"
#include "steps/wavelet/wavelet.h"

/* In samples. */
typedef struct {
    const vp_op *op;
    const uint8_t *row, *above, *below; /* the latter two at the row's span, unless that is 2^levels */
    const uint8_t *spans;               /* of each sample's x */
    uint8_t *out;
    int64_t count, row_span;
    int64_t row_ahead, out_ahead; /* byte offsets that are worth prefetching */
} vp_wavelet_row;

/* Needs a count of at least VP_MAX_VECTOR, and reads the step's halo to each side. */
void KERNEL(forward_wavelet)(const vp_wavelet_row *row);
/* Adds the predictions of one level. Works in whole vectors, and reads `span` pixels to each side. */
void KERNEL(inverse_wavelet)(const vp_wavelet_row *row, int64_t span);

#endif

/* local_threshold's mean and Sauvola's level from a window's sums, for both devices. They have the bits of
 * the formulas in local.c. */
#ifndef VP_LOCAL_LEVEL_H
#define VP_LOCAL_LEVEL_H

enum { VP_LOCAL_MEAN, VP_LOCAL_GAUSSIAN, VP_LOCAL_MEDIAN, VP_SAUVOLA };
/* With no longer sides, the sum of a window's centred samples fits 32 bits. */
enum { VP_MOST_SUMMED_SIDE = 255 };

typedef struct {
    int method, invert;
    double offset, k, r;
    double centre; /* is subtracted from samples before they are squared */
    double margin; /* so that rounding does not lift a flat area above its own mean */
} vp_local_params;

/* The sums are of centred samples. */
VP_ON_BOTH double vp_local_level(const vp_local_params *params, bool is_sauvola, double count, double sum,
                                 double squares) {
    const double mean = (sum + params->centre * count) / count, centred = mean - params->centre;
    if (!is_sauvola)
        return mean - params->offset + fabs(mean) * params->margin;
    const double variance = squares / count - centred * centred;
    return mean * (1 + params->k * (sqrt(variance > 0 ? variance : 0) / params->r - 1)) - params->offset;
}

#endif

/* Which samples an output of resize takes along one axis, and their weights, for both devices. */
#ifndef VP_TAPS_H
#define VP_TAPS_H

/* The last is what OpenCV makes of an area if it enlarges either axis: its first two samples. */
enum { VP_AREA, VP_LINEAR, VP_CUBIC, VP_NEAREST_SAMPLE, VP_AREA_START };

typedef struct {
    long long from, to;  /* its lengths */
    long long factor;    /* if each output is the mean of this many whole samples; else 0 */
    double shrink, grow; /* from / to, and to / from */
    int method;
} vp_resized_axis;

typedef struct {
    long long first, count; /* may reach beyond the ends, which are repeated */
    double low, high;       /* what an area covers; else `low` is the way from one sample to the next */
} vp_taps;

/* Half of `step`, to which `step` is added `count` times, each with its rounding. Between two powers of 2,
 * all additions after the first add the same. */
VP_ON_BOTH double vp_added_up(double step, long long count) {
    double sum = 0.5 * step, top = 1;
    while (top > step)
        top *= 0.5;
    while (count > 0) {
        const double before = sum;
        sum += step;
        count--;
        while (top <= sum)
            top *= 2;
        const double added = (sum + step) - sum;
        const long long room = before < 0.5 * top ? 0 : (long long)((top - sum) / added) - 1,
                        more = room < count ? room : count;
        if (more > 0) {
            sum += (double)more * added;
            count -= more;
        }
    }
    return sum;
}

VP_ON_BOTH vp_taps vp_taps_of(const vp_resized_axis *axis, long long output) {
    vp_taps taps = {output * axis->factor, axis->factor, 0, 0};
    const double centre = (double)output + 0.5;
    if (axis->factor)
        return taps;
    taps.count = 1;
    if (axis->method == VP_NEAREST_SAMPLE) {
        const double place = centre * (double)axis->from / (double)axis->to;
        taps.first = (long long)place;
        /* Midway between two samples, OpenCV and Pillow take the one that their running sum comes to. */
        if ((double)taps.first == place && (double)(long long)axis->shrink != axis->shrink)
            taps.first -= vp_added_up(axis->shrink, output) < place;
    } else if (axis->method == VP_AREA_START) {
        taps.first = (long long)((double)output * (1 / axis->grow));
        const double share = (double)(output + 1) - (double)(taps.first + 1) * axis->grow;
        taps.low = share > 0 ? share - (double)(long long)share : 0;
        taps.count += taps.low != 0;
    } else if (axis->method == VP_AREA) {
        taps.low = (double)output * (double)axis->from / (double)axis->to;
        taps.high = (double)(output + 1) * (double)axis->from / (double)axis->to;
        taps.first = (long long)taps.low;
        taps.count = (long long)taps.high + ((double)(long long)taps.high < taps.high) - taps.first;
    } else {
        const double place = centre * axis->shrink - 0.5;
        taps.first = place < 0 ? -1 : (long long)place;
        taps.low = place - (double)taps.first;
        /* A weight of 0 would spread NaN. */
        if (taps.low != 0) {
            taps.first -= axis->method == VP_CUBIC;
            taps.count = axis->method == VP_CUBIC ? 4 : 2;
        }
    }
    return taps;
}

/* The cubic is Keys's, with -0.75 as in OpenCV. */
VP_ON_BOTH double vp_tap_weight(const vp_resized_axis *axis, const vp_taps *taps, long long tap) {
    if (axis->factor)
        return axis->grow;
    if (taps->count == 1)
        return 1;
    if (axis->method == VP_LINEAR || axis->method == VP_AREA_START)
        return tap ? taps->low : 1 - taps->low;
    if (axis->method == VP_AREA) {
        const double start = (double)(taps->first + tap);
        return ((start + 1 < taps->high ? start + 1 : taps->high) - (start > taps->low ? start : taps->low)) *
               axis->grow;
    }
    const double near = tap < 2 ? taps->low : 1 - taps->low;
    return tap == 1 || tap == 2 ? (1.25 * near - 2.25) * near * near + 1
                                : -0.75 * near * (1 - near) * (1 - near);
}

VP_ON_BOTH long long vp_tap_place(const vp_resized_axis *axis, const vp_taps *taps, long long tap) {
    const long long place = taps->first + tap;
    return place < 0 ? 0 : place < axis->from ? place : axis->from - 1;
}

typedef struct {
    vp_resized_axis axes[3];
} vp_resizing;

/* A share of the weights that is only rounding. */
#define VP_LEAST_COVER 1e-10

/* For an input with holes. An output that has one among its taps is the sum of the valid samples over that of
 * their weights, both in f64 and in the order of the samples. It is missing if the latter is at most
 * `least_weight`; and with `needs_cover`, if all that it covers is. */
typedef struct {
    vp_resizing cover;
    double least_weight;
    double no_data, no_data_low, no_data_high,
        beside_no_data; /* what a missing output is, and what a valid one avoids */
    int needs_cover;
} vp_resized_holes;

typedef struct {
    vp_resizing resizing;
    vp_resized_holes holes;
} vp_resize_args;

#endif

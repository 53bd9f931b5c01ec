/* An object's row of sums, and the row of the table that follows from it, for both devices. It follows
 * moments.h and functions.h, and the device's vp_multiply_high(a, b), vp_add_to(word, amount), which returns
 * what the word was, and vp_raise(word, value).
 *
 * A row has the size; the greatest inverted and the greatest position along each axis; the sum of the
 * positions along each; for an outline, the sums of xx, xy and yy, and the pairs of its samples that touch
 * straight and diagonally; and then the state of `stats` for each channel of intensities. All are whole
 * numbers. */
#ifndef VP_OBJECTS_H
#define VP_OBJECTS_H

/* What a column can hold. The last five are followed by a column for each further channel. */
enum {
    VP_LABEL,
    VP_SIZE,
    VP_CENTROID,
    VP_BOUNDS = VP_CENTROID + 3,
    VP_EDGE = VP_BOUNDS + 6,
    VP_MAJOR,
    VP_MINOR,
    VP_ANGLE,
    VP_PERIMETER,
    VP_AREA_FIELD,
    VP_VOLUME,
    VP_MAP_X,
    VP_MAP_Y,
    VP_MEAN,
    VP_STD,
    VP_MIN,
    VP_MAX,
    VP_SUM,
    VP_FIELDS
};

typedef struct {
    int axes, has_outline;
    int sum_words;            /* 2 if the array is so large that a sum may need them, else 1 */
    int channels, real_bytes; /* of the intensities; the latter as for vp_lay_out_moments */
    int batch_rank;           /* its axes have the first columns */
    short columns[VP_FIELDS]; /* for each field; or -1 */
    long long lengths[3], batch_lengths[6];
    double sample_size;  /* its area or volume */
    double transform[6]; /* as in vp_map_grid */
} vp_measuring;

VP_ON_BOTH int vp_first_sum_word(const vp_measuring *of) {
    return 1 + 2 * of->axes;
}

VP_ON_BOTH int vp_first_pair_word(const vp_measuring *of) {
    return vp_first_sum_word(of) + (of->axes + 3 * of->has_outline) * of->sum_words;
}

/* With room for vp_stats_of to work in place. */
VP_ON_BOTH int vp_first_channel_word(const vp_measuring *of, int channel) {
    return vp_first_pair_word(of) + 2 * of->has_outline +
           channel * (1 + 3 * vp_lay_out_moments(of->real_bytes).sum_limbs);
}

/* 128 bits, which wrap. */
typedef struct {
    vp_word low, high;
} vp_long;

VP_ON_BOTH vp_long vp_long_times(vp_word a, vp_word b) {
    const vp_long product = {a * b, vp_multiply_high(a, b)};
    return product;
}

VP_ON_BOTH void vp_long_add(vp_long *sum, vp_long more) {
    sum->low += more.low;
    sum->high += more.high + (sum->low < more.low);
}

/* a * b - c * d, with its sign. */
VP_ON_BOTH double vp_difference_of_products(vp_long a, vp_long b, vp_long c, vp_long d) {
    vp_long first = vp_long_times(a.low, b.low), second = vp_long_times(c.low, d.low);
    first.high += a.low * b.high + a.high * b.low;
    second.high += c.low * d.high + c.high * d.low;
    const bool is_negative = (first.high - second.high - (first.low < second.low)) >> 63;
    const vp_long more = is_negative ? second : first, less = is_negative ? first : second;
    const double size =
        (double)(more.high - less.high - (more.low < less.low)) * 0x1p64 + (double)(more.low - less.low);
    return is_negative ? -size : size;
}

/* Of some of an object's samples. It starts as zeros. */
typedef struct {
    vp_word size, bounds[3][2], pairs[2];
    vp_long sums[3], products[3];
} vp_shape_sums;

VP_ON_BOTH void vp_add_long_to(vp_word *words, int count, vp_long more) {
    if (count == 1) {
        vp_add_to(words, more.low);
        return;
    }
    const vp_word high = more.high + (vp_add_to(words, more.low) + more.low < more.low);
    if (high)
        vp_add_to(words + 1, high);
}

VP_ON_BOTH void vp_add_shape(vp_word *row, const vp_measuring *of, const vp_shape_sums *more) {
    vp_word *const sums = row + vp_first_sum_word(of);
    vp_add_to(row, more->size);
    for (long long i = 0; i < 3; i++) {
        if (i < of->axes) {
            vp_raise(row + 1 + 2 * i, more->bounds[i][0]);
            vp_raise(row + 2 + 2 * i, more->bounds[i][1]);
            vp_add_long_to(sums + i * of->sum_words, of->sum_words, more->sums[i]);
        }
        if (of->has_outline)
            vp_add_long_to(sums + (2 + i) * of->sum_words, of->sum_words, more->products[i]);
        if (of->has_outline && i < 2 && more->pairs[i])
            vp_add_to(row + vp_first_pair_word(of) + i, more->pairs[i]);
    }
}

/* Those of the positions come first, and then those of their products. */
VP_ON_BOTH vp_long vp_sum_in(const vp_word *row, const vp_measuring *of, long long index) {
    const vp_word *words = row + vp_first_sum_word(of) + index * of->sum_words;
    const vp_long sum = {words[0], of->sum_words > 1 ? words[1] : 0};
    return sum;
}

/* The index of a label among ascending keys that have it. It takes few steps if they have few gaps. */
VP_ON_BOTH long long vp_find_row(const long long *keys, long long count, long long label) {
    if (!keys)
        return label - 1;
    long long low = count - 1 - (keys[count - 1] - label), high = label - keys[0];
    low = low > 0 ? low : 0;
    high = high < count ? high : count - 1;
    while (low < high) {
        const long long middle = (low + high) / 2;
        low = keys[middle] < label ? middle + 1 : low;
        high = keys[middle] < label ? high : middle;
    }
    return low;
}

/* A row of the table. */
typedef struct {
    unsigned char *numbers;
    long long stride;
} vp_table_row;

VP_ON_BOTH void vp_set_column(vp_table_row to, int column, int channel, double value) {
    if (column >= 0)
        *(double *)(to.numbers + (column + channel) * to.stride) = value;
}

/* The ellipse that has the same moments, and the length of the outline by Crofton's formula in four
 * directions. A line enters the object once for each of its samples that has no partner that way. */
VP_ON_BOTH void vp_finish_outline(const vp_word *row, const vp_measuring *of, vp_table_row to) {
    const double eighth_turn = VP_RIGHT_ANGLE / 2, size = (double)row[0];
    const vp_long count = {row[0], 0}, x = vp_sum_in(row, of, 0), y = vp_sum_in(row, of, 1);
    const double xx = vp_difference_of_products(count, vp_sum_in(row, of, 2), x, x),
                 xy = vp_difference_of_products(count, vp_sum_in(row, of, 3), x, y),
                 yy = vp_difference_of_products(count, vp_sum_in(row, of, 4), y, y);
    const double middle = (xx + yy) / 2, spread = sqrt((xx - yy) * (xx - yy) / 4 + xy * xy);
    vp_set_column(to, of->columns[VP_MAJOR], 0, 4 * sqrt(middle + spread) / size);
    vp_set_column(to, of->columns[VP_MINOR], 0, middle > spread ? 4 * sqrt(middle - spread) / size : 0);
    vp_set_column(to, of->columns[VP_ANGLE], 0,
                  xx != yy ? vp_formula_atan2(2 * xy, yy - xx) / 2
                  : xy > 0 ? eighth_turn
                           : -eighth_turn);
    const vp_word *pairs = row + vp_first_pair_word(of);
    vp_set_column(to, of->columns[VP_PERIMETER], 0,
                  eighth_turn *
                      ((double)(2 * row[0] - pairs[0]) + (double)(2 * row[0] - pairs[1]) / sqrt(2.0)));
}

/* Spoils the row. */
VP_ON_BOTH void vp_finish_object(vp_word *row, const vp_measuring *of, long long item, long long label,
                                 vp_table_row to) {
    for (int axis = of->batch_rank - 1; axis >= 0; item /= of->batch_lengths[axis--])
        vp_set_column(to, axis, 0, (double)(axis ? item % of->batch_lengths[axis] : item));
    const double size = (double)row[0];
    double x = 0, y = 0;
    bool is_on_edge = false;
    for (int axis = 0; axis < of->axes; axis++) {
        const vp_long sum = vp_sum_in(row, of, axis);
        const double centroid = ((double)sum.high * 0x1p64 + (double)sum.low) / size;
        const vp_word low = ~row[1 + 2 * axis], high = row[2 + 2 * axis];
        x = axis == 0 ? centroid + 0.5 : x;
        y = axis == 1 ? centroid + 0.5 : y;
        is_on_edge = is_on_edge || low == 0 || high + 1 == (vp_word)of->lengths[axis];
        vp_set_column(to, of->columns[VP_CENTROID + axis], 0, centroid);
        vp_set_column(to, of->columns[VP_BOUNDS + 2 * axis], 0, (double)low);
        vp_set_column(to, of->columns[VP_BOUNDS + 2 * axis + 1], 0, (double)high);
    }
    vp_set_column(to, of->columns[VP_LABEL], 0, (double)label);
    vp_set_column(to, of->columns[VP_SIZE], 0, size);
    vp_set_column(to, of->columns[VP_EDGE], 0, is_on_edge);
    vp_set_column(to, of->columns[VP_AREA_FIELD], 0, size * of->sample_size);
    vp_set_column(to, of->columns[VP_VOLUME], 0, size * of->sample_size);
    vp_set_column(to, of->columns[VP_MAP_X], 0,
                  of->transform[0] + x * of->transform[1] + y * of->transform[2]);
    vp_set_column(to, of->columns[VP_MAP_Y], 0,
                  of->transform[3] + x * of->transform[4] + y * of->transform[5]);
    if (of->has_outline)
        vp_finish_outline(row, of, to);
    for (int channel = 0; channel < of->channels; channel++) {
        vp_word *moments = row + vp_first_channel_word(of, channel);
        const vp_stats stats = vp_stats_of(moments, vp_lay_out_moments(of->real_bytes), row[0],
                                           (long long *)moments + VP_SUM_WORD);
        vp_set_column(to, of->columns[VP_MEAN], channel, stats.mean);
        vp_set_column(to, of->columns[VP_STD], channel, stats.std);
        vp_set_column(to, of->columns[VP_MIN], channel, stats.min);
        vp_set_column(to, of->columns[VP_MAX], channel, stats.max);
        vp_set_column(to, of->columns[VP_SUM], channel, stats.sum);
    }
}

#endif

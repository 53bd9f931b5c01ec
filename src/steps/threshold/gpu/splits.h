/* Li's, the triangle's and Yen's split of the counts of bins, for both devices. It follows otsu_split.h,
 * functions.h and methods.h.
 *
 * The bins are cut into runs. Each is summed up, one thread gathers the sums, each run offers its best split,
 * and one thread chooses. Both devices cut alike, so that they round alike. */
#ifndef VP_SPLITS_H
#define VP_SPLITS_H

enum { VP_BIN_RUNS = 256 };

typedef struct {
    vp_class below;                      /* its own samples; once gathered, those before it */
    double squares_below, squares_above; /* of counts, likewise */
    int first, last, peak;               /* its occupied bins, or -1; once gathered, those of all runs */
    int best;
    double score;
} vp_bin_run;

VP_ON_BOTH int vp_first_bin_of(const vp_counted *counted, int run) {
    const int start = run * ((counted->bin_count + VP_BIN_RUNS - 1) / VP_BIN_RUNS);
    return start < counted->bin_count ? start : counted->bin_count;
}

VP_ON_BOTH double vp_squared_counts(const vp_counted *counted, int first, int end) {
    double sum = 0;
    for (int bin = first; bin < end; bin++)
        sum += (double)counted->counts[bin] * (double)counted->counts[bin];
    return sum;
}

VP_ON_BOTH vp_class vp_joined_classes(vp_class a, vp_class b) {
    const vp_class sum = {a.count + b.count, a.low_moment + b.low_moment, a.high_moment + b.high_moment};
    return sum;
}

VP_ON_BOTH void vp_sum_up_run(const vp_counted *counted, int run, vp_bin_run *own) {
    const int start = vp_first_bin_of(counted, run), end = vp_first_bin_of(counted, run + 1);
    own->below = vp_class_of(counted, start, end);
    own->squares_below = own->squares_above = vp_squared_counts(counted, start, end);
    own->first = own->last = own->peak = -1;
    vp_word most = 0;
    for (int bin = start; bin < end; bin++) {
        own->first = own->first < 0 && counted->counts[bin] ? bin : own->first;
        own->last = counted->counts[bin] ? bin : own->last;
        own->peak = counted->counts[bin] > most ? bin : own->peak;
        most = counted->counts[bin] > most ? counted->counts[bin] : most;
    }
}

/* There is one more entry than there are runs. It gets the sums of all, and their occupied bins. */
VP_ON_BOTH void vp_gather_runs(const vp_counted *counted, vp_bin_run *runs) {
    vp_bin_run all = {{0, 0, 0}, 0, 0, -1, -1, -1, 0, 0};
    for (int run = 0; run < VP_BIN_RUNS; run++) {
        const vp_bin_run own = runs[run];
        const double later = runs[VP_BIN_RUNS - 1 - run].squares_above;
        runs[run].below = all.below;
        runs[run].squares_below = all.squares_below;
        runs[VP_BIN_RUNS - 1 - run].squares_above = all.squares_above;
        all.below = vp_joined_classes(all.below, own.below);
        all.squares_below += own.squares_below;
        all.squares_above += later;
        all.first = all.first < 0 ? own.first : all.first;
        all.last = own.last < 0 ? all.last : own.last;
        if (own.peak >= 0 && (all.peak < 0 || counted->counts[own.peak] > counted->counts[all.peak]))
            all.peak = own.peak;
    }
    runs[VP_BIN_RUNS] = all;
}

/* The triangle lies on the peak's longer side. */
VP_ON_BOTH bool vp_has_upper_triangle(const vp_bin_run *all) {
    return all->peak - all->first < all->last - all->peak;
}

VP_ON_BOTH double vp_triangle_score(const vp_counted *counted, const vp_bin_run *all, int bin) {
    const int foot = vp_has_upper_triangle(all) ? all->last : all->first, sign = foot > all->peak ? -1 : 1;
    const int width = sign * (all->peak - foot), along = sign * (bin - foot);
    return along < 0 || along >= width
               ? -INFINITY
               : (double)counted->counts[all->peak] * along - (double)counted->counts[bin] * width;
}

/* Among equals the first wins; for a triangle, that nearest to its foot. */
VP_ON_BOTH void vp_offer_split(int method, const vp_bin_run *all, int bin, double score, vp_bin_run *to) {
    if (score > to->score ||
        (score == to->score && score > -INFINITY && method == VP_TRIANGLE && vp_has_upper_triangle(all))) {
        to->score = score;
        to->best = bin;
    }
}

VP_ON_BOTH void vp_score_run(int method, const vp_counted *counted, vp_bin_run *runs, int run) {
    const vp_bin_run *all = &runs[VP_BIN_RUNS];
    vp_bin_run *own = &runs[run];
    const int start = vp_first_bin_of(counted, run), end = vp_first_bin_of(counted, run + 1);
    own->score = -INFINITY;
    own->best = 0;
    vp_word below = own->below.count;
    double squares = own->squares_below, left = vp_squared_counts(counted, start, end);
    for (int bin = start; bin < end && method != VP_LI && all->first < all->last; bin++) {
        const double count = (double)counted->counts[bin];
        below += counted->counts[bin];
        squares += count * count;
        /* To subtract a peak would round away what follows it. */
        left = count * count > 0x1p52 ? vp_squared_counts(counted, bin + 1, end) : left - count * count;
        const double pairs = (double)below * (double)(all->below.count - below);
        if (method == VP_TRIANGLE)
            vp_offer_split(method, all, bin, vp_triangle_score(counted, all, bin), own);
        else if (pairs > 0 && count > 0)
            vp_offer_split(method, all, bin,
                           pairs / squares * (pairs / (own->squares_above + (left > 0 ? left : 0))), own);
    }
}

/* Li's iteration, on values that count from the least sample. A bin of floats stands for its centre. */
VP_ON_BOTH int vp_li_split(const vp_counted *counted, const vp_bin_run *runs, bool has_bin_a_value) {
    enum { MOST_ITERATIONS = 1000 };
    const vp_bin_run *all = &runs[VP_BIN_RUNS];
    const double origin = has_bin_a_value ? (double)all->first : -0.5,
                 tolerance = has_bin_a_value ? 0.5 : 0x1p-10;
    double level = vp_mean_bin(&all->below) - origin, before = -1;
    for (int i = 0; i < MOST_ITERATIONS && fabs(level - before) > tolerance; i++) {
        const int end = (int)floor(level + origin) + 1, run = end / vp_first_bin_of(counted, 1);
        const vp_class below =
            vp_joined_classes(runs[run].below, vp_class_of(counted, vp_first_bin_of(counted, run), end));
        const vp_class above = vp_rest_of(&all->below, &below);
        before = level;
        if (!below.count || !above.count || vp_mean_bin(&below) <= origin)
            break;
        const double low = vp_mean_bin(&below) - origin, high = vp_mean_bin(&above) - origin;
        level = (low - high) / (vp_formula_log(low) - vp_formula_log(high));
    }
    return (int)floor(level + origin);
}

/* The last bin of the lower class. With one occupied bin, that bin; with none, the last. */
VP_ON_BOTH int vp_choose_split(int method, const vp_counted *counted, const vp_bin_run *runs,
                               bool has_bin_a_value) {
    vp_bin_run all = runs[VP_BIN_RUNS];
    if (all.first == all.last)
        return all.first < 0 ? counted->bin_count - 1 : all.first;
    if (method == VP_LI)
        return vp_li_split(counted, runs, has_bin_a_value);
    all.score = -INFINITY;
    for (int run = 0; run < VP_BIN_RUNS; run++)
        vp_offer_split(method, &all, runs[run].best, runs[run].score, &all);
    return all.best;
}

#endif

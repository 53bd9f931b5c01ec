/* Which bin a sample is counted in, for both devices. It follows ruler.h. */
#ifndef VP_BINNING_H
#define VP_BINNING_H

/* What is known before the samples are. */
typedef struct {
    vp_range limits; /* empty if the samples' own range takes their place */
    int bins;
    bool whole_numbers; /* the samples are, and so are the bins' edges, one apart */
} vp_bin_choice;

/* The samples within `counted` go to bin min(bins - 1, floor(vp_measure(ruler, sample))). For whole numbers,
 * that is min(bins - 1, sample - counted.low). */
typedef struct {
    vp_range counted;
    vp_ruler ruler;
} vp_binning;

VP_ON_BOTH vp_binning vp_make_binning(const vp_bin_choice *choice, vp_range counted) {
    const vp_binning by_value = {counted, {1, 1, counted.low, 1}};
    /* As in NumPy, a constant lies in the middle of its range: (0 + bins) / 2. */
    const vp_binning constant = {counted, {(double)choice->bins, 0, -1, 2}};
    const vp_binning usual = {counted, vp_make_ruler(counted, choice->bins)};
    return choice->whole_numbers ? by_value : counted.low == counted.high ? constant : usual;
}

/* -1 for a sample that is not counted. */
VP_ON_BOTH int vp_histogram_bin(const vp_binning *binning, int bins, double value) {
    if (!(value >= binning->counted.low && value <= binning->counted.high))
        return -1;
    const int bin = (int)vp_measure(&binning->ruler, value);
    return bin < bins ? bin : bins - 1;
}

/* How histogram.cu divides its samples: into groups of zones in one row, and those into pieces. */
typedef struct {
    vp_bin_choice choice;
    long long zone_width, zone_height, first_column, first_row, columns_in_state;
    unsigned group_zones, groups_across, piece_width, piece_height, pieces_across, pieces_down, span_shift;
} vp_histogram_args;

#endif

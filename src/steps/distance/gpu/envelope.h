/* The least squared distance along a line in linear time, for both devices. It follows passes.h. */
#ifndef VP_ENVELOPE_H
#define VP_ENVELOPE_H

/* The lower envelope of parabolas, as a stack of their positions and of where each starts to be the lowest.
 * Entries lie `pitch` apart. Before this comes the device's type `vp_line`, and its vp_square_at(line,
 * position). */
typedef struct {
    int *positions, *starts;
    long long pitch, count;
} vp_envelope;

VP_ON_BOTH void vp_find_envelope(const vp_line *line, long long length, long long weight,
                                 vp_envelope *stack) {
    long long top = 0, top_start = 0, top_square = 0;
    stack->count = 0;
    for (long long position = 0; position < length; position++) {
        const long long square = vp_square_at(line, position);
        if (square >= VP_FAR)
            continue;
        while (stack->count && top_square + weight * (top_start - top) * (top_start - top) >
                                   square + weight * (top_start - position) * (top_start - position)) {
            if (!--stack->count)
                break;
            top = stack->positions[(stack->count - 1) * stack->pitch];
            top_start = stack->starts[(stack->count - 1) * stack->pitch];
            top_square = vp_square_at(line, top);
        }
        const long long apart = position - top;
        const long long start = stack->count ? 1 + (square - top_square + weight * apart * (position + top)) /
                                                       (2 * weight * apart)
                                             : 0;
        if (start >= length)
            continue;
        stack->positions[stack->count * stack->pitch] = (int)(top = position);
        stack->starts[stack->count++ * stack->pitch] = (int)(top_start = start);
        top_square = square;
    }
}

/* Positions must fall from one call to the next. */
VP_ON_BOTH long long vp_lowest_at(const vp_line *line, long long position, long long weight,
                                  vp_envelope *stack) {
    if (!stack->count)
        return VP_FAR;
    while (stack->starts[(stack->count - 1) * stack->pitch] > position)
        stack->count--;
    const long long nearest = stack->positions[(stack->count - 1) * stack->pitch];
    return vp_square_at(line, nearest) + weight * (position - nearest) * (position - nearest);
}

#endif

/* What both devices know of flood.h. */
#ifndef VP_FLOOD_RULES_H
#define VP_FLOOD_RULES_H

/* A sample's neighbours are numbered in the order of the samples, through the cube of 27 around it. */
enum { VP_CUBE = 27, VP_ITSELF = 13 };

VP_ON_BOTH int vp_offset_along(int neighbour, int axis) {
    return (axis == 0 ? neighbour : axis == 1 ? neighbour / 3 : neighbour / 9) % 3 - 1;
}

VP_ON_BOTH bool vp_touches(int neighbour, int axes, bool only_faces) {
    const int x = vp_offset_along(neighbour, 0), y = vp_offset_along(neighbour, 1),
              z = vp_offset_along(neighbour, 2);
    return neighbour != VP_ITSELF && (axes > 1 || !y) && (axes > 2 || !z) &&
           (!only_faces || x * x + y * y + z * z == 1);
}

/* What a neighbour offers a sample's state, which rises to the best offer.
 *
 * VP_RAISE: its own state, but no more than the sample's bound, which is the second operand. The first is
 * where the states start.
 *
 * VP_SPREAD: its own state less a cost, if the sample's bound has the neighbour's bit. That is the only
 * array. If it is negative instead, the state is its inverse; all other states start as 0. Without a cost, no
 * bound has several bits. */
enum { VP_RAISE, VP_SPREAD };

/* What a sample is told about its neighbours, whose heights are the first operand.
 *
 * VP_FIND_PEAKS gives one of the classes of regions: none if a neighbour is higher, or the sample is NaN or
 * the lowest of its type; weighty if one is lower; else weightless. VP_SPOIL_PEAKS takes that too, and makes
 * those spoiling that have an equal neighbour of no class.
 *
 * The others give bounds for VP_SPREAD, and take seeds last, which are negative outside the mask.
 * VP_LINK_LEVELS starts at seeds and below higher samples, and links to equal neighbours. VP_LINK_UPWARDS
 * takes what that has spread too. It starts at the seeds' labels, and links to the first of the highest
 * neighbours that have the most of that. */
enum { VP_FIND_PEAKS, VP_SPOIL_PEAKS, VP_LINK_LEVELS, VP_LINK_UPWARDS };
enum { VP_STARTING_STATE = 0x7FFFFFFF };

#endif

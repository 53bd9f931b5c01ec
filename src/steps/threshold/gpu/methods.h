/* How a level is chosen. Those from VP_OTSU to VP_YEN split the counts of bins. */
#ifndef VP_METHODS_H
#define VP_METHODS_H

enum { VP_FIXED_LEVEL, VP_OTSU, VP_LI, VP_TRIANGLE, VP_YEN, VP_MEAN_LEVEL, VP_PERCENTILE_LEVEL };

#endif

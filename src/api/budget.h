/* How much host memory a call may use, and its codecs' shares of that. */
#ifndef VP_BUDGET_H
#define VP_BUDGET_H

#include "api/call.h"

/* Calls that run at once get equal shares. */
int64_t vp_call_budget(const vp_call *call);

/* What the codecs of the files that are open cannot stream. */
int64_t vp_held_bytes(const vp_call *call);

/* Sets each codec's allowance, and returns what they want in all. */
int64_t vp_share_with_codecs(const vp_call *call, int64_t budget);

#endif

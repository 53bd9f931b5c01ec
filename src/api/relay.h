/* Three stages of an endless job at once: one thread reads into a ring of slots, the caller's computes them,
 * and another writes them. A stage gets the slots in order. */
#ifndef VP_RELAY_H
#define VP_RELAY_H

#include "io/live/pipe.h"

enum { VP_MOST_SLOTS = 16 };

typedef struct {
    /* Sets `is_last` for the slot after which nothing comes. A slot whose reading failed is the last, and is
     * passed on too. */
    vastpix_status (*read)(void *context, int slot, bool *is_last, vastpix_error *error);
    vastpix_status (*compute)(void *context, int slot, vastpix_error *error);
    vastpix_status (*write)(void *context, int slot, vastpix_error *error);
    void *context;
    int slots;

    /* Where `write` writes. If it loses its reader, the job ends without an error. The relay closes its
     * `text`. */
    vp_outlet *outlet;

    /* The reading stage has to use this listener. It passes warnings on, and cancels when the job is over. */
    vp_listener *reading;
} vp_relay;

/* What was read before a failure is still computed and written. */
vastpix_status vp_run_relay(const vp_relay *relay, vp_listener *listener, vastpix_error *error);

#endif

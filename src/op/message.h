/* What the parts of a split job send each other. A message starts with the box that it is about, and the rest
 * is words that only its step knows. */
#ifndef VP_MESSAGE_H
#define VP_MESSAGE_H

#include "op/step.h"

#include <stdlib.h>

typedef struct {
    vp_box box;
    int64_t count;
    int64_t words[];
} vp_message;

static inline vp_message *vp_content(const vastpix_message *message) {
    return message->data;
}

static inline size_t vp_message_bytes(int64_t words) {
    return sizeof(vp_message) + words * sizeof(int64_t);
}

/* Its words are 0. */
static inline vastpix_status vp_new_message(vastpix_message *message, const vp_box *box, int64_t words,
                                            vastpix_error *error) {
    *message =
        (vastpix_message){.data = calloc(1, vp_message_bytes(words)), .bytes = vp_message_bytes(words)};
    if (!message->data)
        return vp_no_memory(error);
    vp_content(message)->box = *box;
    vp_content(message)->count = words;
    return VASTPIX_OK;
}

static inline void vp_shorten_message(vastpix_message *message, int64_t words) {
    vp_content(message)->count = words;
    message->bytes = vp_message_bytes(words);
}

#endif

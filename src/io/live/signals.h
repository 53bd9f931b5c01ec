/* A signal that is read and written in pieces: raw, WAV or text. */
#ifndef VP_SIGNALS_H
#define VP_SIGNALS_H

#include "io/live/pipe.h"
#include "io/raw.h"

/* Starts zeroed. */
typedef struct {
    vp_blob samples, lines; /* the latter are those of a table that gave the samples */
    int64_t count, line_bytes;
    int mark; /* the table's decimal one by now */
} vp_piece_of_signal;

/* Starts zeroed but for its feed. Its messages leave out the feed's name. */
typedef struct vp_signal_reader {
    vp_feed *feed;
    vastpix_shape shape; /* but for its width */
    vp_metadata metadata;
    /* Waits for the next piece, which may be empty. After a failure it has what came before the fault. */
    vastpix_status (*read)(struct vp_signal_reader *reader, vp_piece_of_signal *piece, vastpix_error *error);
    bool has_ended;

    vp_encoding encoding;
    int64_t bytes_left; /* of a WAV that tells its length; else -1 */

    vp_source *first_rows;       /* of a table */
    int64_t settled_lines;       /* that the census has seen in them */
    int64_t odd_line, last_line; /* of its later samples: the first that is odd, and the last */
} vp_signal_reader;

void vp_start_raw_signal(vp_signal_reader *reader, const vp_raw_description *raw);
vastpix_status vp_start_wav_signal(vp_signal_reader *reader, vastpix_error *error);
/* Waits for as few rows as show what the table is like. The channels' names live in `arena`. Close
 * `first_rows` even if this fails. */
vastpix_status vp_start_table_signal(vp_signal_reader *reader, const vp_read_request *request,
                                     vp_arena *arena, const char ***channel_names, vastpix_error *error);

/* The header has no length until `bytes` of samples are known to be all, and the outlet is a file. */
vastpix_status vp_put_wav_header(vp_outlet *outlet, const vastpix_shape *shape, const vp_metadata *metadata,
                                 vastpix_error *error);
vastpix_status vp_complete_wav_header(vp_outlet *outlet, const vastpix_shape *shape,
                                      const vp_metadata *metadata, int64_t bytes, vastpix_error *error);
/* Makes i32 into 24 bits, in place. */
void vp_pack_24_bits(uint8_t *samples, int64_t count);

#endif

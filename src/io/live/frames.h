/* Frames that follow each other: raw, Y4M, or PNM, PNG and JPEG files end to end. */
#ifndef VP_FRAMES_H
#define VP_FRAMES_H

#include "io/live/pipe.h"
#include "io/raw.h"

enum { VP_MOST_PLANES = 4 };

/* One array; or for Y4M its luma, two planes of chroma, and alpha. They lie end to end. Starts zeroed. */
typedef struct {
    vastpix_array planes[VP_MOST_PLANES];
    int count;
    vp_blob memory;
    vp_metadata metadata;
} vp_video_frame;

int64_t vp_frame_bytes(const vp_video_frame *frame);
/* Gives the planes, whose shapes are set, their memory. */
vastpix_status vp_lay_out_frame(vp_video_frame *frame, vastpix_error *error);

/* A Y4M's header. */
typedef struct {
    vp_video_frame layout; /* its shapes */
    int bits;
    int chroma_steps[2];                    /* the pixels to a sample of chroma, across and down */
    char colours[16], rate[32], others[64]; /* the last: interlacing and aspect, with their letters */
    bool has_full_range, has_limited_range;
} vp_y4m;

vastpix_status vp_read_y4m_header(vp_feed *feed, vp_y4m *y4m, vastpix_error *error);
vastpix_status vp_skip_y4m_marker(vp_feed *feed, vastpix_error *error);
/* Sets the colours and the range for a frame. `keeps_values` says that those of `y4m` still hold. */
vastpix_status vp_describe_y4m(vp_y4m *y4m, const vp_video_frame *frame, bool keeps_values,
                               vastpix_error *error);
/* The first frame has the header before it. `spare` is for turning RGB into planes. */
vastpix_status vp_write_y4m(vp_outlet *outlet, const vp_y4m *y4m, const vp_video_frame *frame, bool is_first,
                            vp_blob *spare, vastpix_error *error);
/* Repeats the samples of chroma until its planes have the luma's size. */
vastpix_status vp_enlarge_chroma(const vp_y4m *y4m, const vp_video_frame *frame, vp_video_frame *enlarged,
                                 vastpix_error *error);

/* Awaits the PNM, PNG or JPEG file that starts with the next byte, and sets `bytes` to its length. */
vastpix_status vp_await_picture(vp_feed *feed, int64_t *bytes, vastpix_error *error);

typedef struct {
    enum { VP_RAW_FRAMES, VP_Y4M_FRAMES, VP_PICTURES } kind;
    vp_feed *feed;
    vp_read_request request;
    vp_raw_description raw;
    vp_y4m y4m;
    int64_t frames_read;
} vp_frame_reader;

/* Of every frame, unless they are pictures. */
vastpix_shape vp_first_plane(const vp_frame_reader *reader);
/* Sets the frame's `count` to 0 at the end. Its messages start with the frame's number. */
vastpix_status vp_read_frame(vp_frame_reader *reader, vp_video_frame *frame, vastpix_error *error);
/* All of a file's first page, as one plane. */
vastpix_status vp_read_picture(vp_source *source, int64_t most_bytes, vp_video_frame *frame,
                               vastpix_error *error);

void vp_free_frame(vp_video_frame *frame);

#endif

/* A stack is a source or a sink with planes. It serves one series at a time, from or to the pages of a file.
 */
#ifndef VP_STACK_H
#define VP_STACK_H

#include "io/sink.h"
#include "io/source.h"

/* ---- listing.c ---- */

/* The series of a file, of which there is at least one. With `one_page`, the page that is selected is the
 * only one. Free the list even after a failure. */
vastpix_status vp_list_series(vp_source *file, bool one_page, vp_series_list **list, vastpix_error *error);

/* ---- reading.c ---- */

/* The stack takes over the list, even if this fails. If it succeeds, the stack closes the file too. */
vastpix_status vp_stack_source(vp_source *file, vp_series_list *list, vp_source **stack,
                               vastpix_error *error);
const vp_series_list *vp_series_in(const vp_source *stack);

/* Sets the stack's metadata, and gives a copy of the series, whose axes may be renamed before it is read. */
vastpix_status vp_select_series(vp_source *stack, int64_t index, vp_series **series, vastpix_error *error);
const vp_series *vp_selected_series(const vp_source *stack);

/* A job calls these in turn. The first checks every page, and sets the stack's shape. The second puts aside
 * what cannot be read by planes. */
vastpix_status vp_arrange_planes(vp_source *stack, const vp_axes *batch, vastpix_error *error);
vastpix_status vp_prepare_planes(vp_source *stack, vastpix_error *error);

/* A reader calls this instead. It gives any run of samples, in the order of the axes. */
vastpix_status vp_read_series(vp_source *stack, int64_t first, int64_t count, uint8_t *samples,
                              vastpix_error *error);

/* Gives any part of a series in chunks, packed. */
vastpix_status vp_read_series_part(vp_source *stack, const vp_slice *part, vastpix_error *error);

/* The file that was opened; the source need not be a stack. */
vp_source *vp_file_of(const vp_source *source);

/* Makes a stack of the file's mask, which is arranged as `stack` is by now. */
vastpix_status vp_stack_mask(const vp_source *stack, vp_source **mask, vastpix_error *error);

/* True if a series has pages in that file, and it is not the one that was opened. */
bool vp_is_other_file_of(const vp_source *stack, const struct stat *file);

/* ---- writing.c ---- */

/* Closes `*sink` if it fails; else that becomes the stack. Each page that is then started is a series, of
 * those that were announced. `listener` may be NULL, or must outlive the sink. */
vastpix_status vp_stack_sink(vp_sink **sink, vp_listener *listener, vastpix_error *error);
/* The axes that number the items of the next one. */
void vp_set_batch(vp_sink *stack, const vp_axes *batch);

/* Writes what has been put aside, for which the metadata is still needed. */
vastpix_status vp_finish_series(vp_sink *stack, vastpix_error *error);

/* ---- table.c ---- */

/* The table of a batch has a leading column for each of its axes, and the rows of each item in turn. */
vastpix_shape vp_table_of_batch(const vastpix_shape *shape, const vp_axes *batch);
/* Its columns, which end with a NULL name: those of the batch, then `named`, or without those `width`
 * numbered ones. Release them with free. NULL if memory ran out. */
vastpix_column *vp_table_columns(const vp_axes *batch, const vastpix_column *named, int64_t width);
/* The same as vp_stack_sink, for such a table. */
vastpix_status vp_batch_table_sink(vp_sink **sink, const vp_axes *batch, vastpix_error *error);

#endif

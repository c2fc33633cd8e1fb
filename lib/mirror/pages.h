/* Keeps the checksum of a page right when only a part of the page crosses, or leaves its block. The
 * rest of it may have been freed on the host, so that is never read. */
#ifndef VT_PAGES_H
#define VT_PAGES_H

#include "lib/mirror/batches.h"

/* Before anything is sent, and once the call has succeeded. */
vtfix_status vt_fetch_cuts(struct vt_operation *operation, struct vt_staging *staging);
void vt_record_cuts(const struct vt_operation *operation, const struct vt_staging *staging);

/* Fetches the whole pages that these pieces of the index's blocks lie in. */
vtfix_status vt_fetch_pages(struct vt_operation *operation, const struct vt_block *pieces,
                            size_t count, struct vt_staging *staging);

/* Lists the ends of these parts of the index's blocks that fill no page. */
vtfix_status vt_list_ragged_ends(const struct vt_index *index, const struct vt_block *parts,
                                 size_t count, vt_blocks *ends);

/* Leaves out those whose pages no kernel has written, since a download only restores them. */
vtfix_status vt_drop_unwritten_ends(struct vt_operation *operation, vt_blocks *ends);

/* Adds the ends to their pages' checksums, or with a `sign` of -1 takes them out. Their bytes are
 * the host's, unless they are staged. */
void vt_add_to_pages(const struct vt_index *index, const vt_blocks *ends,
                     const struct vt_staging *staging, int sign);

/* Records the blocks that have crossed, and says whether any had other pointers. */
bool vt_record_shipment(struct vt_shipment *shipment, const struct vt_index *parents,
                        bool are_whole);

#endif

/* The library's own kernels, run on the host one thread after another. */
#ifndef T_DRIVER_KERNELS_H
#define T_DRIVER_KERNELS_H

#include "kernels/job.h"

VTFIX_EXTERN void run_fixup_grid(unsigned blocks, unsigned threads, const struct vt_job *job);
VTFIX_EXTERN void run_move_grid(unsigned blocks, unsigned threads, const struct vt_move *moves,
                                uint64_t count);
VTFIX_EXTERN void run_page_grid(unsigned blocks, unsigned threads, const struct vt_page_job *job);

#endif

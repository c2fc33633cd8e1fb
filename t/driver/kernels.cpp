/* C++, because the kernels' source is. Their threads never wait for one another. */
#include "kernels.h"

static struct {
    unsigned x;
} blockIdx, blockDim, threadIdx;

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-suspicious-include): these are nvcc's names */
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __ffs __builtin_ffs
#include "kernels/fixup.cu"
/* NOLINTEND(bugprone-reserved-identifier,bugprone-suspicious-include) */

/* Backwards, since no order is promised and the cpu back end goes forwards. */
template <class Kernel> static void run_grid(unsigned blocks, unsigned threads, Kernel kernel)
{
    blockDim.x = threads;
    for (blockIdx.x = blocks; blockIdx.x-- > 0;)
        for (threadIdx.x = threads; threadIdx.x-- > 0;)
            kernel();
}

void run_fixup_grid(unsigned blocks, unsigned threads, const vt_job *job)
{
    run_grid(blocks, threads, [=] {
        (job->tiling                  ? vtfix_fixup_arena
         : job->image                 ? vtfix_fixup_image
         : vt_job_is_single_slot(job) ? vtfix_fixup_lone
                                      : vtfix_fixup)(*job);
    });
}

void run_move_grid(unsigned blocks, unsigned threads, const vt_move *moves, uint64_t count)
{
    run_grid(blocks, threads, [=] { vtfix_move(moves, count, vt_threads_per_move(count)); });
}

void run_page_grid(unsigned blocks, unsigned threads, const vt_page_job *job)
{
    run_grid(blocks, threads, [=] { vtfix_sum_pages(*job); });
}

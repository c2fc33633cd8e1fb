/* The library's device code. It knows no user type and calls through no pointer. */
#include "kernels/relocate.h"

/* The work waits on memory, so a full multiprocessor matters more than the rare paths' spills. */
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#define RESIDENT_THREADS 2048
#else
#define RESIDENT_THREADS 1024
#endif

/* Returns a bit for each of the thread's objects that is still to do. All keys are read before
 * any is looked up, to keep enough bytes in flight when objects are small. */
template <unsigned Objects>
static __device__ __forceinline__ unsigned fix_lone(const vt_job &job, uint64_t first)
{
    const uint64_t offset = first * job.stride + job.key_offset;
    const uint64_t step = VT_BLOCK_THREADS * job.stride;
    uint64_t keys[Objects];
#pragma unroll
    for (unsigned i = 0; i < Objects; i++)
        if (first + i * VT_BLOCK_THREADS < job.count)
            keys[i] = vt_load(job.source + offset + i * step);

    unsigned left = 0;
#pragma unroll
    for (unsigned i = 0; i < Objects; i++) {
        if (first + i * VT_BLOCK_THREADS >= job.count)
            break;
        const uint64_t key = vt_translate_lone(&job, keys[i]);
        if (key)
            vt_store(job.destination + offset + i * step, key);
        else
            left |= 1U << i;
    }
    return left;
}

/* No thread loops over the run: blocks that run together then stay close in memory. */
extern "C" __global__ void __launch_bounds__(VT_BLOCK_THREADS, RESIDENT_THREADS / VT_BLOCK_THREADS)
    vtfix_fixup(const vt_job job)
{
    const uint64_t first =
        (uint64_t)blockIdx.x * (VT_BLOCK_THREADS * job.objects_per_thread) + threadIdx.x;
    unsigned left = 1;
    if (job.tiles) {
        if (threadIdx.x >= job.tiles[blockIdx.x].count)
            return;
    } else if (first >= job.count) {
        return;
    } else if (job.flags & VT_JOB_BLIND) {
        vt_store(job.destination + first * job.stride + job.key_offset, job.blind);
        return;
    } else if (job.flags & VT_JOB_LONE) {
        left = job.objects_per_thread == 1   ? fix_lone<1>(job, first)
               : job.objects_per_thread == 2 ? fix_lone<2>(job, first)
                                             : fix_lone<4>(job, first);
    }

    for (; left; left &= left - 1) {
        uint64_t index = first + (__ffs((int)left) - 1) * VT_BLOCK_THREADS;
        const vt_object object =
            job.tiles ? vt_tile_object(&job, &job.tiles[blockIdx.x], threadIdx.x, &index)
                      : vt_object_at(&job, index);
        vt_relocate(&job, object, index);
    }
}

/* Scatter and gather, a warp to a piece, so that many small pieces cost one launch. */
extern "C" __global__ void vtfix_move(const vt_move *moves, uint64_t count)
{
    const uint64_t index = ((uint64_t)blockIdx.x * blockDim.x + threadIdx.x) / VT_WARP_THREADS;
    const unsigned lane = threadIdx.x % VT_WARP_THREADS;
    if (index >= count)
        return;
    const vt_move move = moves[index];
    if (((uint64_t)move.destination | (uint64_t)move.source | move.bytes) % VT_WORD)
        for (uint64_t i = lane; i < move.bytes; i += VT_WARP_THREADS)
            move.destination[i] = move.source[i];
    else
        for (uint64_t i = lane * VT_WORD; i < move.bytes; i += VT_WARP_THREADS * VT_WORD)
            vt_store(move.destination + i, vt_load(move.source + i));
}

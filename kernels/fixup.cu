/* The library's device code. It knows no user type and calls through no pointer. */
#include "kernels/image.h"
#include "kernels/page_sums.h"
#include "kernels/relocate.h"

/* The work waits on memory, so a full multiprocessor matters more than the rare paths' spills. */
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#define RESIDENT_THREADS 2048
#else
#define RESIDENT_THREADS 1024
#endif

#if __CUDA_ARCH__ >= 700
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif

static __device__ __forceinline__ uint64_t first_object(const vt_job &job)
{
    return (uint64_t)blockIdx.x * (VT_BLOCK_THREADS * job.objects_per_thread) + threadIdx.x;
}

/* Out of line, and called last, or every thread would pay for its spills. */
static __device__ __attribute__((noinline)) void fix_any(const vt_job *job, unsigned left)
{
    for (; left; left &= left - 1) {
        const uint64_t index = first_object(*job) + (left & 1 ? 0 : VT_BLOCK_THREADS);
        vt_relocate(job, vt_object_at(job, index), index);
    }
}

/* Returns a bit for each of the thread's objects that is still to do. A slot is stored soon after
 * it is loaded, while its sector is in the nearest cache; much later, it costs a third more. */
template <unsigned Objects>
static __device__ __forceinline__ unsigned fix_single_slot(const vt_job &job, uint64_t first)
{
    const uint64_t offset = first * job.stride + job.key_offset;
    const uint64_t step = VT_BLOCK_THREADS * job.stride;
    uint64_t keys[Objects];
#pragma unroll
    for (unsigned i = 0; i < Objects; i++)
        keys[i] = vt_load(job.source + offset + i * step);
#pragma unroll
    for (unsigned i = 0; i < Objects; i++)
        keys[i] = vt_translate_single_slot(&job, keys[i]);

    unsigned left = 0;
#pragma unroll
    for (unsigned i = 0; i < Objects; i++) {
        if (keys[i])
            vt_store(job.destination + offset + i * step, keys[i]);
        else
            left |= 1U << i;
    }
    return left;
}

/* The fixup has two ways in, because a kernel has only one budget of registers. In neither does a
 * thread loop over the run: blocks that run together then stay close in memory. */

/* For arrays whose objects mostly have one slot. */
extern "C" __global__ void __launch_bounds__(VT_BLOCK_THREADS, RESIDENT_THREADS / VT_BLOCK_THREADS)
    vtfix_fixup_lone(const IN_PLACE vt_job job)
{
    const uint64_t first = first_object(job);
    if (first >= job.count)
        return;
    if (job.flags & VT_JOB_UNCHECKED) {
        vt_store(job.destination + first * job.stride + job.key_offset, job.only_table);
        return;
    }
    const bool pair = job.objects_per_thread == 2 && first + VT_BLOCK_THREADS < job.count;
    const unsigned left = pair ? fix_single_slot<2>(job, first) : fix_single_slot<1>(job, first);
    if (left)
        fix_any(&job, left);
}

extern "C" __global__ void __launch_bounds__(VT_BLOCK_THREADS) vtfix_fixup(const vt_job job)
{
    const uint64_t index = first_object(job);
    if (index < job.count)
        vt_relocate(&job, vt_object_at(&job, index), index);
}

/* The bound holds it to 64 registers. */
extern "C" __global__ void __launch_bounds__(VT_BLOCK_THREADS, 1024 / VT_BLOCK_THREADS)
    vtfix_fixup_arena(const vt_job job)
{
    vt_run_tiles(job, blockIdx.x, threadIdx.x, VT_BLOCK_THREADS);
}

extern "C" __global__ void __launch_bounds__(VT_BLOCK_THREADS) vtfix_fixup_image(const vt_job job)
{
    const uint64_t index = first_object(job);
    if (index < job.count)
        vt_image_task(&job, index);
}

/* Scatter and gather, so that many small pieces cost one launch. One side lies across the bus, so a
 * thread has many loads under way before its first store. */
extern "C" __global__ void vtfix_move(const vt_move *moves, uint64_t count, unsigned threads)
{
    constexpr unsigned depth = VT_MOVE_BYTES / (VT_WARP_THREADS * VT_WORD);
    const unsigned step = threads * VT_WORD;
    const unsigned index = (blockIdx.x * blockDim.x + threadIdx.x) / threads;
    const unsigned lane = threadIdx.x % threads;
    if (index >= count)
        return;
    const vt_move move = moves[index];
    const bool aligned = ((uint64_t)move.destination | (uint64_t)move.source) % VT_WORD == 0;
    const unsigned word_bytes = aligned ? (unsigned)move.bytes / VT_WORD * VT_WORD : 0;
    for (unsigned first = lane * VT_WORD; first < word_bytes; first += depth * step) {
        uint64_t words[depth];
#pragma unroll
        for (unsigned i = 0; i < depth; i++)
            if (first + i * step < word_bytes)
                words[i] = vt_load(move.source + (first + i * step));
#pragma unroll
        for (unsigned i = 0; i < depth; i++)
            if (first + i * step < word_bytes)
                vt_store(move.destination + (first + i * step), words[i]);
    }
    for (uint64_t i = word_bytes + lane; i < move.bytes; i += threads)
        move.destination[i] = move.source[i];
}

extern "C" __global__ void vtfix_sum_pages(const vt_page_job job)
{
    vt_sum_page(&job, (uint64_t)blockIdx.x * blockDim.x + threadIdx.x);
}

/* The verdict of a job, which any number of threads add to. All zero is an empty one. */
#ifndef VT_TALLY_H
#define VT_TALLY_H

#include "kernels/job.h"

enum vt_reason {
    VT_SOUND = 0,
    VT_NULL_DISPATCH,
    VT_UNKNOWN_DISPATCH,
    VT_UNKNOWN_FUNCTION,
    VT_UNTYPED_TABLE,
    VT_WRONG_TYPE,
    VT_WRONG_PLACE,
    VT_NO_HOST_ADDRESS,
    VT_LARGER_THAN_STRIDE,
    VT_NULL_OBJECT,
    VT_MISALIGNED,
    VT_NEEDS_MIRROR,
    VT_UNSAFE_DOWNLOAD,
    VT_OTHER_LIVE_TYPE,
    VT_NEGATIVE_LENGTH,
    VT_RAGGED_LENGTH,
    VT_HUGE_LENGTH,
    VT_LEAVES_ARENA,
    VT_WRONG_TARGET,
    VT_ARENA_OUTGROWN,
    VT_UNTYPED_POINTER,
    VT_OVERLAPPING_SLOTS,
    VT_LONG_STRING,
    VT_OTHER_ALTERNATIVE,
    VT_OTHER_OWNER /* the same for a member that owns what vtfix does not know of */
};

struct vt_fault {
    uint64_t value;
    uint64_t offset;
    uint32_t type;   /* id, or 0 */
    uint32_t reason; /* enum vt_reason */
};

enum vt_state {
    VT_FAULTY,
    VT_READY,
    VT_UNFIXED,
    VT_STATES
};

/* The first fault is too wide for one atomic. So it is cut into pieces, each under the object's
 * inverted index, and the maximum of every word is then a piece of the same fault. */
enum {
    VT_PIECE_BITS = 24,
    VT_PIECES = 7
};
#define VT_PIECE_MASK ((UINT64_C(1) << VT_PIECE_BITS) - 1)
#define VT_MAX_COUNT (UINT64_C(1) << 38)

struct vt_tally {
    uint64_t count[VT_STATES];
    uint64_t inverted_first[VT_STATES];
    uint64_t pieces[VT_PIECES];
};

/* NOLINTBEGIN(readability-non-const-parameter): the atomic built-ins write through `word` */
VT_SHARED uint64_t vt_increment(uint64_t *word)
{
#ifdef __CUDACC__
    return atomicAdd((unsigned long long *)word, 1);
#else
    return __atomic_fetch_add(word, 1, __ATOMIC_RELAXED);
#endif
}

/* True if `value` was the highest so far. */
VT_SHARED bool vt_raise(uint64_t *word, uint64_t value)
{
#ifdef __CUDACC__
    return *(volatile uint64_t *)word < value &&
           atomicMax((unsigned long long *)word, value) < value;
#else
    uint64_t seen = __atomic_load_n(word, __ATOMIC_RELAXED);
    while (seen < value)
        if (__atomic_compare_exchange_n(word, &seen, value, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return true;
    return false;
#endif
}
/* NOLINTEND(readability-non-const-parameter) */

VT_SHARED bool vt_tally_count(struct vt_tally *tally, enum vt_state state, uint64_t index)
{
    vt_increment(&tally->count[state]);
    return vt_raise(&tally->inverted_first[state], ~index);
}

/* True if it is the first so far. */
VT_SHARED bool vt_tally_fault(struct vt_tally *tally, uint64_t index, const struct vt_fault *fault)
{
    if (!vt_tally_count(tally, VT_FAULTY, index))
        return false;
    const uint64_t pieces[VT_PIECES] = {
        fault->value,  fault->value >> VT_PIECE_BITS,  fault->value >> 2 * VT_PIECE_BITS,
        fault->offset, fault->offset >> VT_PIECE_BITS, fault->type,
        fault->reason};
    for (int i = 0; i < VT_PIECES; i++)
        vt_raise(&tally->pieces[i], ~index << VT_PIECE_BITS | (pieces[i] & VT_PIECE_MASK));
    return true;
}

#ifndef __CUDACC__
static inline struct vt_fault vt_tally_first_fault(const struct vt_tally *tally)
{
    uint64_t pieces[VT_PIECES];
    for (int i = 0; i < VT_PIECES; i++)
        pieces[i] = tally->pieces[i] & VT_PIECE_MASK;
    return (struct vt_fault){.value = pieces[0] | pieces[1] << VT_PIECE_BITS |
                                      pieces[2] << 2 * VT_PIECE_BITS,
                             .offset = pieces[3] | pieces[4] << VT_PIECE_BITS,
                             .type = (uint32_t)pieces[5],
                             .reason = (uint32_t)pieces[6]};
}
#endif

#endif

/* The part of an image's data that one thread is building. Only the writer's files include this. */
#ifndef VT_WINDOW_H
#define VT_WINDOW_H

#include "lib/device/transfer.h"
#include "lib/image/image.h"

struct writer {
    const struct vt_image *image;
    const struct vt_medium *medium;
    struct vt_image_job job;
    struct vt_map map;
    uint64_t data_offset;
    uint64_t extra_reach; /* the most, from an extra slot's origin */
    const struct vt_region *span;
    _Atomic uint32_t remainder;
};

/* Bytes of the device, and a copy of them. */
struct stretch {
    uint64_t begin;
    uint64_t end;
    char *bytes;
};

struct window {
    const struct writer *writer;
    struct vt_region span;
    struct stretch chunk;
    struct stretch out;
};

static inline char *at(const struct stretch *stretch, uint64_t address)
{
    return stretch->bytes + (address - stretch->begin);
}

static inline bool holds(const struct stretch *stretch, uint64_t address)
{
    return address >= stretch->begin && address < stretch->end;
}

/* A part of an object may have come in another chunk. */
static inline vtfix_status read_integer(const struct window *window, uint64_t address,
                                        unsigned width, uint64_t *value)
{
    *value = 0;
    if (address >= window->chunk.begin && address + width <= window->chunk.end) {
        *value = vt_load_integer(at(&window->chunk, address), width);
        return VTFIX_OK;
    }
    const struct vt_pool *pool = vt_registry_pool(window->writer->image->registry);
    return vt_copy_now(pool->device, value, (const void *)address, width,
                       pool->streams[VTFIX_HOST]);
}

/* `condition` may be NULL. */
static inline vtfix_status test_conditions(const struct window *window,
                                           const struct vt_condition *condition, uint64_t object,
                                           bool *all_hold)
{
    uint64_t tag = 0;
    for (*all_hold = true; condition && *all_hold;
         condition = condition->has_next ? condition + 1 : NULL) {
        VT_TRY(read_integer(window, object + condition->offset, condition->width, &tag));
        *all_hold = vt_passes(condition, tag);
    }
    return VTFIX_OK;
}

/* The part of some bytes of an object that lies in the window. It may end before it begins. */
static inline struct vt_range clip(const struct window *window, uint64_t object, uint64_t begin,
                                   uint64_t end)
{
    return (struct vt_range){VT_MAX(object + begin, window->out.begin),
                             VT_MIN(object + end, window->out.end)};
}

static inline void clear(const struct window *window, struct vt_range range)
{
    if (range.begin < range.end)
        memset(at(&window->out, range.begin), 0, range.end - range.begin);
}

static inline void keep(const struct window *window, struct vt_range range)
{
    if (range.begin < range.end)
        memcpy(at(&window->out, range.begin), at(&window->chunk, range.begin),
               range.end - range.begin);
}

/* The first of a run's objects that may reach into the window. */
static inline uint64_t first_object(const struct window *window, const struct vt_image_run *run)
{
    const uint64_t skipped = window->out.begin - VT_MIN(window->out.begin, run->start);
    return run->start + skipped / run->stride * run->stride;
}

/* ---- unused.c ---- */

/* Clears what the objects of a run of layer 0 do not use. Those inside them add what they do. */
vtfix_status vt_keep_used(const struct window *window, const struct vt_image_run *run);

#endif

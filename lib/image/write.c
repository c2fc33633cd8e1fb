/* Turns the device's bytes into an image's data as they arrive. Each window of a chunk is built in
 * the cache: the runs' bytes, zeros between them, and then a word for each slot. Slots are read
 * from the chunk, so objects may overlap, and a window may cut through one. */
#include "lib/device/transfer.h"
#include "lib/image/checksum.h"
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

static uint64_t word_in(const vt_regions *regions, uint64_t pointer, uint64_t bytes)
{
    const struct vt_region *region = vt_find_region(regions->items, regions->count, pointer, bytes);
    return region ? region->device + (pointer - region->host) : 0;
}

static uint64_t word_for_bytes(const struct vt_image *image, uint64_t pointer, uint64_t bytes)
{
    const uint64_t word = word_in(&image->spans, pointer, bytes);
    return word ? word : word_in(&image->bound, pointer, bytes);
}

uint64_t vt_word_for(const struct vt_image *image, uint64_t pointer)
{
    const uint64_t inside = pointer ? word_for_bytes(image, pointer, 1) : 0;
    return inside || !pointer ? inside : word_for_bytes(image, pointer, 0);
}

static __attribute__((noinline)) vtfix_status encode_elsewhere(const struct vt_image *image,
                                                               const struct vt_image_slot *slot,
                                                               uint64_t pointer, uint64_t *word)
{
    *word = vt_word_for(image, pointer);
    const uint64_t before =
        slot->borrowed && !slot->element_size ? word_for_bytes(image, pointer - 1, 1) : 0;
    return before && before + 1 != *word && word_for_bytes(image, pointer, 1)
               ? vt_fail_ambiguous(pointer)
               : VTFIX_OK;
}

static inline vtfix_status encode(struct window *window, const struct vt_image_slot *slot,
                                  uint64_t value, uint64_t *word)
{
    const struct writer *writer = window->writer;
    *word = 0;
    if (!value)
        return VTFIX_OK;
    if (slot->kind == VTFIX_SLOT_POINTER) {
        if (value - window->span.host - 1 >= window->span.bytes - 1)
            return encode_elsewhere(writer->image, slot, value, word);
        *word = window->span.device + (value - window->span.host);
        return VTFIX_OK;
    }
    const struct vt_cell *cell = vt_find(writer->map, value);
    *word = cell ? writer->job.codes[cell->entry] : 0;
    return VTFIX_OK;
}

static inline char *at(const struct stretch *stretch, uint64_t address)
{
    return stretch->bytes + (address - stretch->begin);
}

static inline bool holds(const struct stretch *stretch, uint64_t address)
{
    return address >= stretch->begin && address < stretch->end;
}

/* An end pointer stays as far from its pointer as it is, and that may have come in another chunk.
 */
static vtfix_status encode_end(struct window *window, const struct vt_image_slot *slot,
                               uint64_t object)
{
    const struct vt_pool *pool =
        vt_registry_pool(vt_holdings(window->writer->image->mirror)->registry);
    const uint64_t place = object + slot->offset;
    uint64_t pointer = 0;
    uint64_t word = 0;
    if (holds(&window->chunk, place))
        pointer = vt_load(at(&window->chunk, place));
    else
        VT_TRY(vt_copy_now(pool->device, &pointer, (const void *)place, sizeof pointer,
                           pool->streams[VTFIX_HOST]));
    VT_TRY(encode(window, slot, pointer, &word));
    const uint64_t distance = vt_load(at(&window->chunk, object + slot->length)) - pointer;
    vt_store(at(&window->out, object + slot->length), word ? word + distance : 0);
    return VTFIX_OK;
}

static inline vtfix_status encode_slot(struct window *window, const struct vt_image_slot *slot,
                                       uint64_t object)
{
    const uint64_t begin = VT_MAX(object + slot->offset, window->out.begin);
    const uint64_t end = VT_MIN(object + slot->offset + slot->size, window->out.end);
    if (slot->kind == VTFIX_SLOT_HOST_FIELD && begin < end)
        memset(at(&window->out, begin), 0, end - begin);
    if (slot->kind > VTFIX_SLOT_POINTER)
        return VTFIX_OK;
    for (uint64_t place = begin; place < end; place += VT_WORD) {
        uint64_t word = 0;
        VT_TRY(encode(window, slot, vt_load(at(&window->chunk, place)), &word));
        vt_store(at(&window->out, place), word);
    }
    return slot->length_kind == VTFIX_LENGTH_END && holds(&window->out, object + slot->length)
               ? encode_end(window, slot, object)
               : VTFIX_OK;
}

/* The first of a run's objects that may reach into the window. */
static uint64_t first_object(const struct window *window, const struct vt_image_run *run)
{
    const uint64_t skipped = window->out.begin - VT_MIN(window->out.begin, run->start);
    return run->start + skipped / run->stride * run->stride;
}

static void copy_run(const struct window *window, const struct vt_image_run *run, uint64_t *done)
{
    const bool is_solid = run->stride == run->size;
    const uint64_t limit = VT_MIN(vt_run_end(run), window->out.end);
    for (uint64_t object = first_object(window, run); object < limit; object += run->stride) {
        const uint64_t begin = VT_MAX(object, window->out.begin);
        const uint64_t end = is_solid ? limit : VT_MIN(object + run->size, limit);
        if (begin >= end)
            continue;
        memset(at(&window->out, *done), 0, begin - *done);
        memcpy(at(&window->out, begin), at(&window->chunk, begin), end - begin);
        *done = end;
        if (is_solid)
            return;
    }
}

/* One word of each of a run's objects. Most lead into the span, or repeat the last table. */
static vtfix_status encode_column(struct window *window, const struct vt_image_slot *slot,
                                  uint64_t offset, const struct vt_image_run *run)
{
    const uint64_t stride = run->stride;
    const uint64_t limit = VT_MIN(vt_run_end(run), window->out.end);
    const bool is_pointer = slot->kind == VTFIX_SLOT_POINTER;
    uint64_t place = first_object(window, run) + offset;
    place += place < window->out.begin ? stride : 0;
    /* Values in this range become words by an addition. */
    uint64_t low = window->span.host + 1;
    uint64_t range = is_pointer ? window->span.bytes - 1 : 0;
    uint64_t shift = window->span.device - window->span.host;
    const char *in = window->chunk.bytes;
    char *out = window->out.bytes;
    const uint64_t skipped = window->out.begin - window->chunk.begin;
    const uint64_t end = limit - VT_MIN(limit, window->out.begin);
    for (uint64_t i = place - window->out.begin; i < end; i += stride) {
        const uint64_t value = vt_load(in + skipped + i);
        if (__builtin_expect(value - low < range, 1)) {
            vt_store(out + i, value + shift);
            continue;
        }
        uint64_t word = 0;
        VT_TRY(encode(window, slot, value, &word));
        vt_store(out + i, word);
        if (!is_pointer) {
            low = value;
            range = 1;
            shift = word - value;
        }
    }
    return VTFIX_OK;
}

static vtfix_status encode_run(struct window *window, const struct vt_image_run *run)
{
    const struct vt_image_job *job = &window->writer->job;
    const struct vt_image_type *type = run->type ? &job->types[run->type - 1] : NULL;
    const uint64_t limit = VT_MIN(vt_run_end(run), window->out.end);
    for (uint32_t i = 0; type && i < type->slot_count; i++) {
        const struct vt_image_slot *slot = &job->slots[type->first_slot + i];
        if (slot->kind <= VTFIX_SLOT_POINTER && slot->size <= VT_CACHE_LINE &&
            slot->length_kind != VTFIX_LENGTH_END)
            for (uint64_t word = 0; word < slot->size; word += VT_WORD)
                VT_TRY(encode_column(window, slot, slot->offset + word, run));
        else if (slot->kind != VTFIX_SLOT_PLAIN)
            for (uint64_t object = first_object(window, run); object < limit; object += run->stride)
                VT_TRY(encode_slot(window, slot, object));
    }
    return VTFIX_OK;
}

static vtfix_status fill_window(struct window *window)
{
    const struct writer *writer = window->writer;
    const struct vt_image_job *job = &writer->job;
    const struct vt_image_run *const end = job->runs + job->run_count;
    uint64_t done = window->out.begin;
    for (uint32_t layer = 0; layer < vt_layer_count(job); layer++) {
        const struct vt_image_run *run = vt_seek_run(job, layer, window->out.begin);
        for (run += run->layer < layer;
             run != end && run->layer == layer && run->start < window->out.end; run++) {
            if (!layer)
                copy_run(window, run, &done);
            VT_TRY(encode_run(window, run));
        }
        if (!layer)
            memset(at(&window->out, done), 0, window->out.end - done);
    }
    const struct vt_tables *tables = &writer->image->tables;
    for (size_t i = VT_COUNT_UP_TO(&tables->extras, window->out.begin - writer->extra_reach);
         i < tables->extras.count && job->extras[i].origin < window->out.end; i++)
        VT_TRY(encode_slot(window, &job->extras[i].slot, job->extras[i].origin));
    return VTFIX_OK;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is a vt_chunk_task */
static vtfix_status write_chunk(void *context, char *chunk, size_t offset, size_t bytes)
{
    struct writer *writer = context;
    const struct vt_region span = *writer->span;
    const uint64_t place = span.device % VT_MAX_BYTES + offset;
    const uint64_t begin = span.host + offset;
    _Alignas(VT_CACHE_LINE) char out[VT_WINDOW_BYTES];
    struct window window = {.writer = writer, .span = span, .chunk = {begin, begin + bytes, chunk}};
    uint32_t remainder = 0;
    for (size_t done = 0; done < bytes; done += sizeof out) {
        const size_t count = VT_MIN(bytes - done, sizeof out);
        window.out = (struct stretch){begin + done, begin + done + count, out};
        VT_TRY(fill_window(&window));
        remainder = vt_crc_add(remainder, out, count);
        VT_TRY(vt_medium_write(writer->medium, writer->data_offset + place + done, out, count));
    }
    writer->remainder ^=
        vt_crc_skip(remainder, writer->image->tables.header.data_bytes - place - bytes);
    return VTFIX_OK;
}

/* They add nothing to the remainder. */
static vtfix_status write_zeros(const struct writer *writer, uint64_t begin, uint64_t end)
{
    static const char zeros[VT_DEVICE_ALIGNMENT];
    for (; begin < end; begin += sizeof zeros)
        VT_TRY(vt_medium_write(writer->medium, writer->data_offset + begin, zeros,
                               VT_MIN(end - begin, sizeof zeros)));
    return VTFIX_OK;
}

vtfix_status vt_write_data(struct vt_image *image, const struct vt_medium *medium)
{
    struct vt_tables *tables = &image->tables;
    vtfix_registry *registry = vt_holdings(image->mirror)->registry;
    struct writer writer = {.image = image,
                            .medium = medium,
                            .job = vt_image_job_of(image),
                            .map = vt_host_job(registry, VTFIX_DEVICE).map,
                            .data_offset = vt_data_offset(&tables->header)};
    for (size_t i = 0; i < tables->extras.count; i++)
        writer.extra_reach =
            VT_MAX(writer.extra_reach, vt_slot_reach(&tables->extras.items[i].slot));
    uint64_t done = 0;
    for (size_t i = 0; i < image->spans.count; i++) {
        const struct vt_region *span = writer.span = &image->spans.items[i];
        const struct vt_transfer transfer = {.to = VTFIX_HOST,
                                             .device = (char *)span->host,
                                             .bytes = span->bytes,
                                             .step = VT_CHUNK_BYTES,
                                             .task = write_chunk,
                                             .context = &writer};
        VT_TRY(write_zeros(&writer, done, span->device % VT_MAX_BYTES));
        VT_TRY(vt_transfer_chunks(vt_registry_pool(registry), image->workers, &transfer));
        done = span->device % VT_MAX_BYTES + span->bytes;
    }
    tables->header.data_checksum = vt_crc_finish(writer.remainder, tables->header.data_bytes);
    return write_zeros(&writer, done, tables->header.data_bytes);
}

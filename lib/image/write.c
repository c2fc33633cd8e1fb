/* Turns the device's bytes into an image's data as they arrive. Each window of a chunk is built in
 * the cache: the runs' bytes, zeros between them and for what is not in use, and then a word for
 * each slot. Slots are read from the chunk, so objects may overlap, and a window may cut through
 * one. */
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

/* ---- The bytes ---- */

/* With `done`, it also clears all from there up to each object, and moves that on. */
static inline void copy_run(const struct window *window, const struct vt_image_run *run,
                            uint64_t *done)
{
    const bool is_solid = run->stride == run->size;
    const uint64_t limit = VT_MIN(vt_run_end(run), window->out.end);
    for (uint64_t object = first_object(window, run); object < limit;
         object = is_solid ? limit : object + run->stride) {
        const struct vt_range bytes =
            clip(window, object, 0, is_solid ? limit - object : run->size);
        if (done && bytes.begin < bytes.end) {
            clear(window, (struct vt_range){*done, bytes.begin});
            *done = bytes.end;
        }
        keep(window, bytes);
    }
}

static vtfix_status keep_partly(const struct window *window, const struct vt_usage *usage,
                                const struct vt_partial_range *range, uint64_t object)
{
    const struct vt_range bytes = clip(window, object, range->bytes.begin, range->bytes.end);
    bool is_there = false;
    if (bytes.begin < bytes.end)
        VT_TRY(test_conditions(
            window, range->condition ? &usage->conditions.items[range->condition - 1] : NULL,
            object, &is_there));
    if (is_there && range->mask == UINT8_MAX)
        keep(window, bytes);
    /* NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult): the window has been filled */
    for (uint64_t i = bytes.begin; is_there && range->mask != UINT8_MAX && i < bytes.end; i++)
        *at(&window->out, i) =
            (char)(*at(&window->out, i) | (*at(&window->chunk, i) & range->mask));
    /* NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult) */
    return VTFIX_OK;
}

/* Clears what the objects of a run of layer 0 do not use. Those inside them add what they do. */
static vtfix_status keep_used(const struct window *window, const struct vt_image_run *run)
{
    const struct vt_usage *usage =
        run->type ? &window->writer->image->usages.items[run->type - 1] : NULL;
    const uint64_t limit = VT_MIN(vt_run_end(run), window->out.end);
    if (!usage || !usage->has_gaps) {
        if (run->layer)
            copy_run(window, run, NULL);
        return VTFIX_OK;
    }
    for (uint64_t object = first_object(window, run); object < limit; object += run->stride) {
        uint64_t end = 0;
        for (size_t i = 0; i < usage->always.count; i++) {
            const struct vt_range range = usage->always.items[i];
            if (run->layer)
                keep(window, clip(window, object, range.begin, VT_MIN(range.end, run->size)));
            else
                clear(window, clip(window, object, end, VT_MIN(range.begin, run->size)));
            end = range.end;
        }
        if (!run->layer)
            clear(window, clip(window, object, end, run->size));
        for (size_t i = 0; i < usage->partly.count; i++)
            VT_TRY(keep_partly(window, usage, &usage->partly.items[i], object));
    }
    return VTFIX_OK;
}

/* ---- The words ---- */

static uint64_t word_for_bytes(const struct vt_image *image, uint64_t pointer, uint64_t bytes)
{
    const struct vt_region *region =
        vt_find_region(image->spans.items, image->spans.count, pointer, bytes);
    if (!region)
        region = vt_find_region(image->bound.items, image->bound.count, pointer, bytes);
    return region ? region->device + (pointer - region->host) : 0;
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

static inline vtfix_status encode(const struct window *window, const struct vt_image_slot *slot,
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

/* An end pointer stays as far from its pointer as it is. */
static vtfix_status encode_end(const struct window *window, const struct vt_image_slot *slot,
                               uint64_t object)
{
    uint64_t pointer = 0;
    uint64_t word = 0;
    VT_TRY(read_integer(window, object + slot->offset, VT_WORD, &pointer));
    VT_TRY(encode(window, slot, pointer, &word));
    const uint64_t distance = vt_load(at(&window->chunk, object + slot->length)) - pointer;
    vt_store(at(&window->out, object + slot->length), word ? word + distance : 0);
    return VTFIX_OK;
}

/* A short string's letters, or a long one's capacity. */
static vtfix_status keep_letters(const struct window *window, const struct vt_image_slot *slot,
                                 uint64_t object)
{
    const uint64_t start = slot->offset + VT_SHORT_BYTES;
    uint64_t pointer = 0;
    uint64_t size = 0;
    VT_TRY(read_integer(window, object + slot->offset, VT_WORD, &pointer));
    VT_TRY(read_integer(window, object + slot->length, slot->length_width, &size));
    const uint64_t bytes = pointer == object + start ? size * slot->element_size : VT_WORD;
    keep(window, clip(window, object, start, start + VT_MIN(bytes, (uint64_t)VT_SHORT_BYTES)));
    return VTFIX_OK;
}

static inline vtfix_status encode_slot(const struct window *window,
                                       const struct vt_image_slot *slot, uint64_t object)
{
    const struct vt_range words = clip(window, object, slot->offset, slot->offset + slot->size);
    const bool has_end =
        slot->length_kind == VTFIX_LENGTH_END && holds(&window->out, object + slot->length);
    const struct vt_range letters =
        clip(window, object, slot->offset + VT_SHORT_BYTES,
             slot->offset + (slot->is_short ? 2 * (uint64_t)VT_SHORT_BYTES : 0));
    bool is_there = false;
    if (words.begin < words.end || letters.begin < letters.end || has_end)
        VT_TRY(test_conditions(window, vt_image_conditions(&window->writer->image->tables, slot),
                               object, &is_there));
    if (is_there && slot->kind == VTFIX_SLOT_HOST_FIELD)
        clear(window, words);
    if (!is_there || slot->kind > VTFIX_SLOT_POINTER)
        return VTFIX_OK;
    VT_TRY(letters.begin < letters.end ? keep_letters(window, slot, object) : VTFIX_OK);
    for (uint64_t place = words.begin; place < words.end; place += VT_WORD) {
        uint64_t word = 0;
        VT_TRY(encode(window, slot, vt_load(at(&window->chunk, place)), &word));
        vt_store(at(&window->out, place), word);
    }
    return has_end ? encode_end(window, slot, object) : VTFIX_OK;
}

/* One word of each of a run's objects. Most lead into the span, or repeat the last table. */
static vtfix_status encode_column(const struct window *window, const struct vt_image_slot *slot,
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

static vtfix_status encode_run(const struct window *window, const struct vt_image_run *run)
{
    const struct vt_image_job *job = &window->writer->job;
    const struct vt_image_type *type = run->type ? &job->types[run->type - 1] : NULL;
    const uint64_t limit = VT_MIN(vt_run_end(run), window->out.end);
    for (uint32_t i = 0; type && i < type->slot_count; i++) {
        const struct vt_image_slot *slot = &job->slots[type->first_slot + i];
        if (slot->kind <= VTFIX_SLOT_POINTER && slot->size <= VT_CACHE_LINE &&
            slot->length_kind != VTFIX_LENGTH_END && !slot->condition && !slot->is_short)
            for (uint64_t word = 0; word < slot->size; word += VT_WORD)
                VT_TRY(encode_column(window, slot, slot->offset + word, run));
        else if (slot->kind != VTFIX_SLOT_PLAIN)
            for (uint64_t object = first_object(window, run); object < limit; object += run->stride)
                VT_TRY(encode_slot(window, slot, object));
    }
    return VTFIX_OK;
}

/* ---- The window ---- */

/* The first run of a layer that may reach into the window. */
static const struct vt_image_run *first_run(const struct window *window, uint32_t layer)
{
    const struct vt_image_run *run = vt_seek_run(&window->writer->job, layer, window->out.begin);
    return run + (run->layer < layer);
}

static bool is_in_window(const struct window *window, const struct vt_image_run *run,
                         uint32_t layer)
{
    const struct vt_image_job *job = &window->writer->job;
    return run != job->runs + job->run_count && run->layer == layer && run->start < window->out.end;
}

static vtfix_status fill_window(const struct window *window)
{
    const struct writer *writer = window->writer;
    const struct vt_image *image = writer->image;
    const struct vt_image_job *job = &writer->job;
    const uint32_t layers = vt_layer_count(job);
    uint64_t done = window->out.begin;
    for (const struct vt_image_run *run = first_run(window, 0); is_in_window(window, run, 0); run++)
        copy_run(window, run, &done);
    clear(window, (struct vt_range){done, window->out.end});
    for (uint64_t i = vt_seek_hole(job, window->out.begin);
         i < job->hole_count && vt_hole_start(job->holes[i]) < window->out.end; i++)
        clear(window, clip(window, vt_hole_start(job->holes[i]), 0, vt_hole_bytes(job->holes[i])));
    for (uint32_t layer = 0; layer < layers; layer++)
        for (const struct vt_image_run *run = first_run(window, layer);
             is_in_window(window, run, layer); run++)
            VT_TRY(keep_used(window, run));
    for (size_t i = VT_COUNT_UP_TO(&image->aliases, window->out.begin);
         i < image->aliases.count && image->aliases.items[i].run.start < window->out.end; i++)
        VT_TRY(keep_used(window, &image->aliases.items[i].run));
    for (uint32_t layer = 0; layer < layers; layer++)
        for (const struct vt_image_run *run = first_run(window, layer);
             is_in_window(window, run, layer); run++)
            VT_TRY(encode_run(window, run));
    for (size_t i = VT_COUNT_UP_TO(&image->tables.extras, window->out.begin - writer->extra_reach);
         i < image->tables.extras.count && job->extras[i].origin < window->out.end; i++)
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
    struct writer writer = {.image = image,
                            .medium = medium,
                            .job = vt_image_job_of(image),
                            .map = vt_host_job(image->registry, VTFIX_DEVICE).map,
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
        VT_TRY(vt_transfer_chunks(vt_registry_pool(image->registry), image->workers, &transfer));
        done = span->device % VT_MAX_BYTES + span->bytes;
    }
    tables->header.data_checksum = vt_crc_finish(writer.remainder, tables->header.data_bytes);
    return write_zeros(&writer, done, tables->header.data_bytes);
}

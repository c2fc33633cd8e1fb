/* Turns the device's bytes into an image's data as they arrive. Each window of a chunk is built in
 * the cache: the runs' bytes, zeros between them and for what is not in use, and then a word for
 * each slot. Slots are read from the chunk, so objects may overlap, and a window may cut through
 * one. */
#include "lib/image/checksum.h"
#include "lib/image/window.h"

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

/* An end pointer stays as far from its pointer as it is. */
static vtfix_status encode_end(struct window *window, const struct vt_image_slot *slot,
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

static inline vtfix_status encode_slot(struct window *window, const struct vt_image_slot *slot,
                                       uint64_t object)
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
            slot->length_kind != VTFIX_LENGTH_END && !slot->condition && !slot->is_short)
            for (uint64_t word = 0; word < slot->size; word += VT_WORD)
                VT_TRY(encode_column(window, slot, slot->offset + word, run));
        else if (slot->kind != VTFIX_SLOT_PLAIN)
            for (uint64_t object = first_object(window, run); object < limit; object += run->stride)
                VT_TRY(encode_slot(window, slot, object));
    }
    return VTFIX_OK;
}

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

static vtfix_status fill_window(struct window *window)
{
    const struct writer *writer = window->writer;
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
            VT_TRY(vt_keep_used(window, run));
    const struct vt_image *image = writer->image;
    for (size_t i = VT_COUNT_UP_TO(&image->aliases, window->out.begin);
         i < image->aliases.count && image->aliases.items[i].run.start < window->out.end; i++)
        VT_TRY(vt_keep_used(window, &image->aliases.items[i].run));
    for (uint32_t layer = 0; layer < layers; layer++)
        for (const struct vt_image_run *run = first_run(window, layer);
             is_in_window(window, run, layer); run++)
            VT_TRY(encode_run(window, run));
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
    vtfix_registry *registry = image->registry;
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

/* Carries the stops that have changed, some legs to a chunk. On the way out their outlines get the
 * route's values. On the way back they come twice: to show that the device still has those values,
 * and then to be written, all but their outlines. */
#include "lib/device/transfer.h"
#include "lib/mirror/decode.h"
#include "lib/mirror/route.h"

enum {
    LOOK_AHEAD = 16,
    LEAST_BATCH = 128 << 10,
    /* A chunk has the list of moves, room to cut those up, and then the stops. */
    CUTS_BYTES = VT_CHUNK_BYTES / VT_MOVE_BYTES * sizeof(struct vt_move),
    MOST_BATCH = VT_CHUNK_BYTES - CUTS_BYTES - VT_CACHE_LINE,
    BATCH_STOPS = 12000,
};

_Static_assert(VT_LEG_BYTES + VT_STOP_BYTES +
                       (sizeof(struct vt_move) + 2 * (size_t)VT_WORD) * VT_LEG_STOPS <=
                   MOST_BATCH,
               "a chunk must hold a leg");

enum errand {
    SEND,
    LIST,
    CHECK,
    WRITE
};

struct crossing {
    struct vt_operation *operation;
    const struct vt_route *route;
    vt_numbers batches; /* the first stop of each, and the end of the last */
    bool writes;
    atomic_bool has_written_host_fields;
};

static inline void put_values(const struct vt_outline *outline, const char *original, char *image,
                              const uint64_t *values)
{
    const struct vt_watch *const watches = outline->watches.items;
    const size_t fixed_count = outline->fixed_count;
    const size_t count = outline->watches.count;
    for (size_t i = 0; i < count; i++) {
        char *word = image + watches[i].offset;
        if (i < fixed_count || vt_watch_applies(&watches[i], original, (uint64_t)original))
            vt_store(word, watches[i].mask == UINT64_MAX
                               ? values[i]
                               : (vt_load(word) & ~watches[i].mask) | values[i]);
    }
}

static inline bool has_values(struct crossing *crossing, const struct vt_outline *outline,
                              const char *image, uint64_t device, const uint64_t *values)
{
    const struct vt_watch *const watches = outline->watches.items;
    for (size_t i = 0; i < outline->watches.count; i++) {
        if ((vt_load(image + watches[i].offset) & watches[i].mask) == values[i] ||
            !vt_watch_applies(&watches[i], image, device))
            continue;
        if (!watches[i].is_hidden)
            return false;
        crossing->has_written_host_fields = true;
    }
    return true;
}

/* Writes only what differs, since an original may be read-only, and another thread may be using a
 * host-only field. The image becomes the bits that are to change. */
static inline void write_values(const struct vt_outline *outline, char *original, char *image)
{
    const struct vt_watch *const watches = outline->watches.items;
    const size_t fixed_count = outline->fixed_count;
    const size_t count = outline->watches.count;
    const size_t size = outline->type->size;
    const bool shares_words = outline->shares_words;
    for (size_t at = 0; at < size; at += VT_WORD)
        vt_store(image + at, vt_load(image + at) ^ vt_load(original + at));
    for (size_t i = 0; i < count; i++)
        if (i < fixed_count || vt_watch_applies(&watches[i], original, (uint64_t)original))
            vt_store(image + watches[i].offset,
                     vt_load(image + watches[i].offset) & ~watches[i].mask);
    for (size_t at = 0; at < size; at += VT_WORD) {
        const uint64_t changes = vt_load(image + at);
        if (changes && !shares_words)
            vt_store(original + at, vt_load(original + at) ^ changes);
        for (size_t i = at; changes && shares_words && i < at + VT_WORD; i++)
            if (image[i])
                original[i] = (char)(original[i] ^ image[i]);
    }
}

/* A guarded object's `slots` is a sum that has its `bytes` in it. */
static inline void set_record(union vt_record *record, uint64_t bytes, bool is_guarded)
{
    if (is_guarded)
        record->slots += bytes - record->bytes;
    record->bytes = bytes;
}

/* Does one stop, whose bytes are at `image` in the chunk. False if a check has failed. */
static inline __attribute__((always_inline)) bool
handle(struct crossing *crossing, const struct vt_outline *outline, struct vt_stop stop,
       uint64_t device, const uint64_t *values, union vt_record *record, char *image,
       enum errand errand)
{
    char *const original = (char *)(uint64_t)stop.host;
    const struct vt_type *const type = outline->type;
    if (errand == SEND)
        vt_copy_object_bytes(image, original, stop.bytes);
    if (errand == WRITE && !outline->watches.count)
        vt_write_changes(&(struct vt_piece){stop.host, (uint64_t)original + stop.bytes, image});
    if (!type && errand != CHECK)
        vt_record_pages(stop.host, (uint64_t)original + stop.bytes, record);
    for (size_t at = 0; type && at < stop.bytes; at += type->size) {
        if (errand == CHECK && !has_values(crossing, outline, image + at, device + at, values))
            return false;
        if (errand == SEND)
            put_values(outline, original + at, image + at, values);
        if (errand == WRITE && outline->watches.count)
            write_values(outline, original + at, image + at);
        if (errand != CHECK)
            set_record(record++, vt_object_checksum(type, original + at),
                       type->flags & VT_TYPE_GUARDED);
        values += outline->watches.count;
    }
    return errand != CHECK || !stop.is_string || !image[stop.bytes - 1];
}

/* The same for a simple stop, whose values are those of its table and then of its pointers. */
static inline __attribute__((always_inline)) bool handle_simple(const struct vt_simple_form *form,
                                                                size_t size, char *original,
                                                                const uint64_t *values, char *image,
                                                                enum errand errand)
{
    uint64_t differences = 0;
    if (errand == SEND)
        vt_copy_object_bytes(image, original, size);
    for (size_t i = 0, at = 0;; at = form->offsets[i++]) {
        if (errand == CHECK)
            differences |= vt_load(image + at) ^ values[i];
        else
            vt_store(image + at, errand == SEND ? values[i] : vt_load(original + at));
        if (i == form->pointer_count)
            break;
    }
    for (size_t at = VT_WORD; errand == WRITE && at < size; at += VT_WORD)
        if (vt_load(image + at) != vt_load(original + at))
            vt_store(original + at, vt_load(image + at));
    return !differences;
}

/* A batch may have few stops among many, so they are listed first, and can then be prefetched. The
 * last is repeated for that. */
static size_t list_stops(const struct crossing *crossing, size_t batch, uint32_t *numbers)
{
    const uint64_t all_changed = UINT64_MAX / UINT8_MAX * VT_CHANGED;
    const uint8_t *const states = crossing->route->states.items;
    const uint32_t end = crossing->batches.items[batch + 1];
    size_t count = 0;
    for (uint32_t i = crossing->batches.items[batch]; i < end;) {
        const uint64_t eight = i % VT_WORD || end - i < VT_WORD ? UINT64_MAX : vt_load(states + i);
        if (eight == all_changed) {
#pragma GCC unroll 8
            for (uint32_t k = 0; k < VT_WORD; k++)
                numbers[count + k] = i + k;
            count += VT_WORD;
        } else if (eight & (all_changed * (VT_CHANGED | VT_RESHAPED))) {
            numbers[count] = i;
            count += vt_crosses(states[i++]);
            continue;
        }
        i += VT_WORD;
    }
    for (size_t i = 0; i < 2 * (size_t)LOOK_AHEAD; i++)
        numbers[count + i] = end - 1;
    return count;
}

/* Stops that follow one another on the device do so in the chunk too, and make one move. */
struct packing {
    struct vt_move *moves; /* the next, if they are listed */
    char *run;
    char *next;
    uint64_t shift; /* from the run to its place on the device */
};

static inline void end_run(struct packing *packing, enum errand errand)
{
    char *const device = (char *)((uint64_t)packing->run + packing->shift);
    const size_t bytes = (size_t)(packing->next - packing->run);
    if (bytes && errand == SEND)
        *packing->moves++ = (struct vt_move){device, packing->run, bytes};
    if (bytes && errand == LIST)
        *packing->moves++ = (struct vt_move){packing->run, device, bytes};
}

static inline __attribute__((always_inline)) char *pack(struct packing *packing, uint64_t device,
                                                        size_t bytes, enum errand errand)
{
    if ((errand == SEND || errand == LIST) && device != (uint64_t)packing->next + packing->shift) {
        end_run(packing, errand);
        packing->run = packing->next + (device - (uint64_t)packing->next) % VT_WORD;
        packing->shift = device - (uint64_t)packing->run;
    }
    char *const image = packing->next + (device - (uint64_t)packing->next) % VT_WORD;
    packing->next = image + bytes;
    return image;
}

VT_PREFETCHER void prefetch_chunk(const char *image, enum errand errand)
{
    if (errand == CHECK)
        __builtin_prefetch(image + 16 * (size_t)VT_CACHE_LINE);
    else if (errand != LIST)
        __builtin_prefetch(image + 16 * (size_t)VT_CACHE_LINE, 1);
}

VT_PREFETCHER void prefetch_for(const struct vt_stop_places *places, const uint64_t *values,
                                const union vt_record *records, enum errand errand)
{
    if (errand == SEND || errand == CHECK)
        __builtin_prefetch(&values[places->first_value]);
    if (errand == SEND || errand == WRITE)
        __builtin_prefetch(&records[places->record], 1);
}

/* Does the listed stops for as long as they are of the first one's simple type. It gives the next,
 * or NULL if a check has failed. */
static inline __attribute__((always_inline)) const uint32_t *
run_simple(const struct crossing *crossing, const uint32_t *number, const uint32_t *end,
           struct packing *shared, enum errand errand)
{
    const struct vt_stop *const stops = crossing->route->stops.items;
    const struct vt_stop_places *const places = crossing->route->places.items;
    const uint64_t *const values = crossing->route->values.items;
    union vt_record *const records = crossing->operation->index->records.items;
    const struct vt_type *const type = crossing->route->outlines.items[stops[*number].type].type;
    const struct vt_simple_form form = type->simple;
    const size_t size = type->size;
    const uint32_t id = type->id;
    const bool is_guarded = type->flags & VT_TYPE_GUARDED;
    struct packing packing = *shared;
    for (; number != end && stops[*number].type == id && stops[*number].single; number++) {
        const struct vt_stop_places *const own = &places[*number];
        char *const original = (char *)(uint64_t)stops[*number].host;
        __builtin_prefetch(&stops[number[2 * (size_t)LOOK_AHEAD]]);
        __builtin_prefetch(&places[number[2 * (size_t)LOOK_AHEAD]]);
        char *const image = pack(&packing, own->device, size, errand);
        if (errand == LIST)
            continue;
        prefetch_chunk(image, errand);
        prefetch_for(&places[number[LOOK_AHEAD]], values, records, errand);
        if (errand != CHECK) {
            const char *const soon = (const char *)(uint64_t)stops[number[LOOK_AHEAD]].host;
            vt_prefetch(soon, errand == WRITE);
            vt_prefetch(soon + size - 1, errand == WRITE);
        }
        if (!handle_simple(&form, size, original, values + own->first_value, image, errand))
            return NULL;
        if (errand != CHECK)
            set_record(&records[own->record], vt_words_checksum(original, size), is_guarded);
    }
    *shared = packing;
    return number;
}

/* It gives the number of moves that it has listed, or SIZE_MAX if a check has failed. */
static inline __attribute__((always_inline)) size_t
run_errand(struct crossing *crossing, char *chunk, size_t batch, enum errand errand)
{
    const struct vt_route route = *crossing->route;
    union vt_record *const records = crossing->operation->index->records.items;
    const bool only_outlines = errand == CHECK || (errand == LIST && !crossing->writes);
    uint32_t numbers[BATCH_STOPS + 2 * LOOK_AHEAD];
    const uint32_t *const end = numbers + list_stops(crossing, batch, numbers);
    char *const payload =
        chunk +
        vt_round_up((size_t)(end - numbers) * sizeof(struct vt_move) + CUTS_BYTES, VT_CACHE_LINE);
    struct packing packing = {(struct vt_move *)chunk, payload, payload, 0};
    for (const uint32_t *number = numbers; number != end;) {
        const struct vt_stop stop = route.stops.items[*number];
        const struct vt_stop_places places = route.places.items[*number];
        const struct vt_outline *outline = &route.outlines.items[stop.type];
        if (vt_is_simple_stop(outline, stop)) {
            if (!(number = run_simple(crossing, number, end, &packing, errand)))
                return SIZE_MAX;
            continue;
        }
        __builtin_prefetch(&route.stops.items[number[2 * (size_t)LOOK_AHEAD]]);
        __builtin_prefetch(&route.places.items[number[2 * (size_t)LOOK_AHEAD]]);
        prefetch_for(&route.places.items[number[LOOK_AHEAD]], route.values.items, records, errand);
        if (errand == SEND || errand == WRITE)
            vt_prefetch_stop(route.stops.items[number[LOOK_AHEAD]], errand == WRITE);
        number++;
        if (only_outlines && !outline->watches.count && !stop.is_string)
            continue;
        char *const image = pack(&packing, places.device, stop.bytes, errand);
        prefetch_chunk(image, errand);
        for (; (uintptr_t)packing.next % VT_WORD && stop.is_padded; packing.next++)
            if (errand == SEND)
                *packing.next = 0;
        if (errand != LIST &&
            !handle(crossing, outline, stop, places.device, route.values.items + places.first_value,
                    &records[places.record], image, errand))
            return SIZE_MAX;
    }
    end_run(&packing, errand);
    return (size_t)(packing.moves - (struct vt_move *)chunk);
}

VT_FLATTEN static size_t fill_chunk(void *context, char *chunk, size_t batch)
{
    return run_errand(context, chunk, batch, SEND);
}

VT_FLATTEN static size_t list_moves(void *context, char *chunk, size_t batch)
{
    return run_errand(context, chunk, batch, LIST);
}

VT_FLATTEN static vtfix_status empty_chunk(void *context, char *chunk, size_t batch, size_t one)
{
    struct crossing *crossing = context;
    (void)one;
    if (crossing->writes)
        (void)run_errand(crossing, chunk, batch, WRITE);
    return !crossing->writes && run_errand(crossing, chunk, batch, CHECK) ? VT_GIVE_UP : VTFIX_OK;
}

static vtfix_status make_batches(struct crossing *crossing)
{
    const struct vt_route *route = crossing->route;
    size_t most = 0;
    for (size_t i = 0; i < route->legs.count; i++)
        most += route->legs.items[i].changed_bytes;
    most /= crossing->operation->workers.size;
    most = VT_MIN(VT_MAX(most, (size_t)LEAST_BATCH), (size_t)MOST_BATCH);
    for (size_t i = 0, bytes = most, count = 0; i < route->legs.count; i++) {
        const struct vt_leg *leg = &route->legs.items[i];
        bytes += leg->changed_bytes;
        count += leg->changed_count;
        if (leg->changed_count && (bytes > most || count > BATCH_STOPS)) {
            VT_TRY(VT_PUSH(&crossing->batches, leg->first));
            bytes = leg->changed_bytes;
            count = leg->changed_count;
        }
    }
    return VT_PUSH(&crossing->batches, (uint32_t)route->stops.count);
}

static vtfix_status carry(struct crossing *crossing, vtfix_side to)
{
    struct vt_operation *operation = crossing->operation;
    struct vt_holdings *held = &operation->mirror->held;
    struct vt_written *written = &operation->mirror->route->written;
    VT_TRY(make_batches(crossing));
    const struct vt_transfer transfer = {.to = to,
                                         .bytes = crossing->batches.count - 1,
                                         .step = 1,
                                         .task = to == VTFIX_HOST ? empty_chunk : NULL,
                                         .context = crossing,
                                         .list_moves = to == VTFIX_HOST ? list_moves : fill_chunk,
                                         .threads = crossing->batches.count - 1};
    for (int turn = 0; transfer.bytes && turn < (to == VTFIX_HOST ? 2 : 1); turn++) {
        crossing->writes = turn || to == VTFIX_DEVICE;
        VT_TRY(
            vt_transfer_chunks(vt_registry_pool(held->registry), &operation->workers, &transfer));
    }
    if (to == VTFIX_DEVICE && (transfer.bytes || !written->has_sums))
        vt_sum_heap(written, &held->heap, false);
    /* The next update must make them zero again. */
    written->has_sums &= !crossing->has_written_host_fields;
    return VTFIX_OK;
}

/* After a failure, no one can tell which of them have crossed. */
static void forget_values(const struct vt_route *route, const struct vt_index *index)
{
    for (size_t i = VT_ROOTS + 1; i < route->stops.count; i++) {
        const struct vt_block objects = vt_stop_objects(route->stops.items[i]);
        union vt_record *records = &index->records.items[route->places.items[i].record];
        for (size_t k = 0;
             vt_crosses(route->states.items[i]) && k < vt_record_count(index->types, &objects); k++)
            records[k].bytes = VT_UNKNOWN_RECORD.bytes;
    }
}

vtfix_status vt_cross(struct vt_operation *operation, vtfix_side to)
{
    struct crossing crossing = {.operation = operation, .route = operation->mirror->route};
    const vtfix_status status = carry(&crossing, to);
    if (status && crossing.writes)
        forget_values(crossing.route, operation->index);
    VT_RELEASE(&crossing.batches);
    return status;
}

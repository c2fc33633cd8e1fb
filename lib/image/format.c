/* Reads an image, and writes its header and tables. Nothing is allocated for a size that the file's
 * own length and a checksum have not confirmed. */
#include "lib/image/format.h"

#include <inttypes.h>

#include "lib/image/checksum.h"

enum {
    PART_BYTES = 4 << 20,
    RUN_TABLE = 3,
    CONDITION_TABLE = 8,
    HOLE_TABLE = 9
};

/* By version. A record of version 1 is the start of today's, whose other fields are then 0. */
static const size_t record_sizes[][VT_TABLE_COUNT] = {
    [1] = {32, 56, 24, 40, 64, 32, 8, 1, 0, 0}, [2] = {40, 80, 24, 40, 88, 32, 8, 1, 32, 8}};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(struct vt_image_header) == 104 &&
                   sizeof(struct vt_image_type) == 40 && sizeof(struct vt_image_slot) == 80 &&
                   sizeof(struct vt_image_entry) == 24 && sizeof(struct vt_image_run) == 40 &&
                   sizeof(struct vt_image_extra) == 88 && sizeof(struct vt_image_root) == 32 &&
                   sizeof(struct vt_condition) == 32,
               "the structs are the records of the format");

/* The holes are counted in the upper half of the runs' count. */
static uint64_t record_count(const struct vt_image_header *header, size_t table)
{
    switch (table) {
    case RUN_TABLE:
        return (uint32_t)header->counts[RUN_TABLE];
    case HOLE_TABLE:
        return header->counts[RUN_TABLE] >> 32;
    case CONDITION_TABLE:
        return header->condition_count;
    default:
        return header->counts[table];
    }
}

uint64_t vt_data_offset(const struct vt_image_header *header)
{
    uint64_t offset = sizeof *header;
    for (size_t i = 0; i < VT_TABLE_COUNT; i++)
        offset += record_count(header, i) * record_sizes[header->version][i];
    return offset;
}

void vt_count_tables(struct vt_tables *tables)
{
    for (size_t i = 0; i < CONDITION_TABLE; i++)
        tables->header.counts[i] = tables->all[i].count;
    tables->header.counts[RUN_TABLE] |= (uint64_t)tables->holes.count << 32;
    tables->header.condition_count = (uint32_t)tables->conditions.count;
}

void vt_tables_free(struct vt_tables *tables)
{
    for (size_t i = 0; i < VT_TABLE_COUNT; i++)
        VT_RELEASE(&tables->all[i]);
}

static uint32_t header_checksum(const struct vt_image_header *header)
{
    return vt_checksum(header, offsetof(struct vt_image_header, header_checksum));
}

vtfix_status vt_write_tables(struct vt_tables *tables, const struct vt_medium *medium)
{
    struct vt_image_header *header = &tables->header;
    uint64_t done = 0;
    uint32_t remainder = 0;
    for (size_t i = 0; i < VT_TABLE_COUNT; i++) {
        const size_t bytes = tables->all[i].count * record_sizes[VT_IMAGE_VERSION][i];
        VT_TRY(vt_medium_write(medium, sizeof *header + done, tables->all[i].items, bytes));
        remainder = vt_crc_add(remainder, tables->all[i].items, bytes);
        done += bytes;
    }
    memcpy(header->magic, VT_IMAGE_MAGIC, sizeof header->magic);
    header->tables_checksum = vt_crc_finish(remainder, done);
    header->header_checksum = header_checksum(header);
    return vt_medium_write(medium, 0, header, sizeof *header);
}

static vtfix_status fail_short(uint64_t bytes, uint64_t needed)
{
    return VT_FAIL(VTFIX_ERROR_IMAGE,
                   "the image is cut short: it has %" PRIu64 " bytes of %" PRIu64, bytes, needed);
}

static vtfix_status check_sum(const char *part, uint32_t found, uint32_t expected)
{
    return found == expected
               ? VTFIX_OK
               : VT_FAIL(VTFIX_ERROR_IMAGE, "the image is damaged: the checksum of its %s is wrong",
                         part);
}

static vtfix_status read_header(struct vt_image_header *header, const struct vt_medium *medium)
{
    const size_t bytes = VT_MIN(medium->bytes, sizeof *header);
    if (!bytes)
        return VT_FAIL(VTFIX_ERROR_IMAGE, "it is empty, and no vtfix image");
    VT_TRY(vt_medium_read(medium, 0, header, bytes));
    if (memcmp(header->magic, VT_IMAGE_MAGIC, VT_MIN(bytes, sizeof header->magic)) != 0)
        return VT_FAIL(VTFIX_ERROR_IMAGE, "it is no vtfix image: it lacks the magic number");
    /* A later version may have another header. */
    if (bytes >= offsetof(struct vt_image_header, alignment) && header->version > VT_IMAGE_VERSION)
        return VT_FAIL(VTFIX_ERROR_IMAGE,
                       "the image is of version %" PRIu32
                       ", and this vtfix reads up to version %d; use a newer vtfix",
                       header->version, VT_IMAGE_VERSION);
    if (bytes < sizeof *header)
        return fail_short(bytes, sizeof *header);
    VT_TRY(check_sum("header", header_checksum(header), header->header_checksum));
    bool sound = header->version && header->data_bytes < VT_MAX_BYTES;
    for (size_t i = 0; i < VT_TABLE_COUNT; i++)
        sound &= record_count(header, i) <= (record_sizes[header->version][i] ? UINT32_MAX : 0);
    if (!sound)
        return VT_FAIL(VTFIX_ERROR_IMAGE, "the image is malformed: its header is out of range");
    const uint64_t whole = vt_data_offset(header) + header->data_bytes;
    if (medium->bytes > whole)
        return VT_FAIL(VTFIX_ERROR_IMAGE,
                       "the image is damaged: %" PRIu64 " bytes follow its end, at %" PRIu64,
                       medium->bytes - whole, whole);
    return medium->bytes < whole ? fail_short(medium->bytes, whole) : VTFIX_OK;
}

/* Some bytes of a medium, and the remainder of those that have been read. */
struct summation {
    const struct vt_medium *medium;
    uint64_t begin;
    uint64_t bytes;
    _Atomic uint32_t remainder;
};

/* With no `step`, each window is read over the last. */
static vtfix_status read_summed(struct summation *sum, uint64_t offset, size_t count, char *bytes,
                                size_t step)
{
    uint32_t remainder = 0;
    for (size_t done = 0; done < count; done += VT_WINDOW_BYTES) {
        const size_t piece = VT_MIN(count - done, (size_t)VT_WINDOW_BYTES);
        char *window = bytes + done / VT_WINDOW_BYTES * step;
        VT_TRY(vt_medium_read(sum->medium, sum->begin + offset + done, window, piece));
        remainder = vt_crc_add(remainder, window, piece);
    }
    sum->remainder ^= vt_crc_skip(remainder, sum->bytes - offset - count);
    return VTFIX_OK;
}

static vtfix_status sum_part(void *context, size_t part)
{
    struct summation *sum = context;
    char window[VT_WINDOW_BYTES];
    const uint64_t offset = part * PART_BYTES;
    return read_summed(sum, offset, VT_MIN(sum->bytes - offset, (uint64_t)PART_BYTES), window, 0);
}

static vtfix_status check_bytes(const char *part, struct summation *sum, uint32_t expected,
                                struct vt_workers *workers)
{
    const size_t parts = sum->bytes / PART_BYTES + 1;
    vt_workers_grow(workers, parts);
    VT_TRY(vt_workers_run(workers, parts, sum_part, sum));
    return check_sum(part, vt_crc_finish(sum->remainder, sum->bytes), expected);
}

static void widen(char *records, size_t count, size_t stored, size_t size)
{
    while (stored != size && count-- > 0) {
        memmove(records + count * size, records + count * stored, stored);
        memset(records + count * size + stored, 0, size - stored);
    }
}

vtfix_status vt_read_tables(struct vt_tables *tables, const struct vt_medium *medium)
{
    const struct vt_image_header *header = &tables->header;
    VT_TRY(read_header(&tables->header, medium));
    struct summation sum = {medium, sizeof *header, vt_data_offset(header) - sizeof *header, 0};
    VT_TRY(check_bytes("tables", &sum, header->tables_checksum, &(struct vt_workers){0}));
    for (uint64_t i = 0, offset = sum.begin; i < VT_TABLE_COUNT; i++) {
        const size_t count = record_count(header, i);
        const size_t stored = record_sizes[header->version][i];
        const size_t size = record_sizes[VT_IMAGE_VERSION][i];
        VT_TRY(vt_resize(&tables->all[i].items, &tables->all[i].capacity, count, size));
        VT_TRY(vt_medium_read(medium, offset, tables->all[i].items, count * stored));
        widen(tables->all[i].items, count, stored, size);
        tables->all[i].count = count;
        offset += count * stored;
    }
    return vt_check_tables(tables);
}

vtfix_status vt_check_data(const struct vt_image_header *header, const struct vt_medium *medium,
                           struct vt_workers *workers)
{
    struct summation sum = {medium, vt_data_offset(header), header->data_bytes, 0};
    return check_bytes("data", &sum, header->data_checksum, workers);
}

static vtfix_status read_chunk(void *context, char *chunk, size_t offset, size_t bytes)
{
    struct summation *sum = context;
    VT_TRY(read_summed(sum, offset, bytes, chunk, VT_WINDOW_BYTES));
    /* This word ends any string that has no end of its own. */
    if (offset + bytes == sum->bytes)
        memset(chunk + bytes - VT_WORD, 0, VT_WORD);
    return VTFIX_OK;
}

vtfix_status vt_copy_data(const struct vt_image_header *header, const struct vt_medium *medium,
                          struct vt_pool *pool, struct vt_workers *workers, uint64_t device)
{
    struct summation sum = {medium, vt_data_offset(header), header->data_bytes, 0};
    const struct vt_transfer transfer = {.to = VTFIX_DEVICE,
                                         .device = (char *)device,
                                         .bytes = sum.bytes,
                                         .step = VT_CHUNK_BYTES,
                                         .task = read_chunk,
                                         .context = &sum};
    VT_TRY(vt_transfer_chunks(pool, workers, &transfer));
    return check_sum("data", vt_crc_finish(sum.remainder, sum.bytes), header->data_checksum);
}

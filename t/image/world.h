/* A graph with one of everything that an image can hold. The committed images world-*.vtfix are of
 * these types and those of shapes.h, so their layouts must stay as they are. */
#ifndef T_IMAGE_WORLD_H
#define T_IMAGE_WORLD_H

#include "t/support/shapes.h"
#include "t/support/support.h"

/* Only a callback leads to this type. */
struct label {
    const char *text;
};

struct choice {
    int64_t is_label;
    union {
        int64_t number;
        struct label *label;
    };
};

/* Its length is in its parent. */
struct row {
    int32_t *cells;
};

struct world {
    struct shape *scene;
    struct sphere moon;
    struct sphere *satellite; /* the moon */
    struct choice choices[2];
    int64_t row_count, column_count;
    struct row *rows;
    int32_t *starts; /* row_count + 1 */
    int32_t *values; /* starts[row_count] */
    const int32_t *past_values;
    void *hosts_own;
    int32_t *bound; /* WORLD_BOUND of them, or NULL */
};

enum {
    WORLD_BOUND = 4
};

VTFIX_DECLARE_TYPE(world_type);

/* There is one world, which this builds anew. */
struct world *world_build(void);

/* Overwrites all of it, so that a call that reads an original goes wrong. */
void world_destroy(void);

/* Whether a world that the host can read is as it was built, but for the scene's values. */
bool world_is_right(const struct world *world);

/* Saves into memory from malloc. */
char *image_of(const vtfix_mirror *mirror, size_t *bytes);

/* CRC-32C, as any book has it. */
uint32_t reference_checksum(const char *bytes, size_t count);

/* Where a table of an image begins, by the specification. Table 10 is the data. */
uint64_t image_table(const char *image, int table);

/* Gives an image right checksums, as far as its header says where its parts lie. */
void image_seal(char *image, size_t bytes);

#endif

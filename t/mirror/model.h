/* A model of a heap and its mirror, which knows nothing of vtfix's types or its index.
 *
 * Each original is a thing, whose words are held in the abstract, once for each side. The model
 * writes the host's into a heap of its own, where each thing has guard bytes around it and freed
 * room is taken again at once. It predicts the device's, and checks both sides after every call. */
#ifndef T_MIRROR_MODEL_H
#define T_MIRROR_MODEL_H

#include "t/mirror/items.h"

enum {
    MOST_WORDS = 12,
    ROOM_WORDS = MOST_WORDS + 8
};

/* Links lead to the first four. A branch owns the next three. */
enum kind {
    BRANCH,
    PLAIN_BRANCH,
    LEAF,
    BLOB,
    LIST,
    NUMBERS,
    RECORDS,
    ARRAY
};

enum role {
    TABLE = 'T',
    VALUE = 'V',
    HOST_VALUE = 'H',
    LINK = 'L',
    CURSOR = 'B',
    OWNED_LEAF = 'O',
    OWNED_LIST = 'l',
    OWNED_NUMBERS = 'n',
    OWNED_RECORDS = 'r',
    VIEW = 'a',
    END = 'E',       /* of the array in the word before */
    COUNT = 'C',     /* the same */
    OWN_COUNT = 'S', /* a blob's */
};

enum presence {
    ABSENT,
    LIVE,
    DORMANT, /* an update did not reach it, so it only keeps its room */
    FOREIGN  /* bound, or in the base mirror */
};

/* A number or, with a target, the address of that word of it. */
struct word {
    struct thing *target;
    uint64_t number;
};

struct thing {
    enum kind kind;
    enum presence presence;
    uint64_t *host, *device;
    struct {
        size_t length;
        struct word words[MOST_WORDS];
    } on[2]; /* by vtfix_side */
    size_t device_room;
    struct thing *owner;
    bool is_freed;
    bool must_be_sent; /* its pointers or its length are not the device's */
    unsigned marks[3]; /* of the last `reach` on each side, and of the last `send` */
    struct thing *older;
};

struct things {
    struct thing **at;
    size_t count;
};

struct model {
    vtfix_registry *registry;
    vtfix_mirror *mirror;
    uint64_t seed;
    size_t room_count;
    uint64_t *heap;
    struct thing **rooms; /* the last thing in each, or NULL */
    size_t next_room;     /* where the search for a free one starts */
    struct thing *newest, *roots[2];
    struct things reached[2], sent;
    unsigned marks[3];
    size_t check_every; /* of the device's things */
};

void model_open(struct model *model, vtfix_registry *registry, size_t room_count, uint64_t seed);
void model_close(struct model *model);
size_t model_random(struct model *model, size_t bound);

enum role role_of(const struct thing *thing, size_t index);
size_t random_length(struct model *model, enum kind kind);

/* With NULL pointers and random values, at `host` or, if that is NULL, in a free room.
 * Returns NULL if there is none. */
struct thing *thing_new(struct model *model, enum kind kind, size_t length, uint64_t *host);
void thing_resize(struct model *model, struct thing *thing, size_t length);
void thing_free(struct model *model, struct thing *thing);

/* The thing that room `index` holds now, or NULL. */
struct thing *thing_in(const struct model *model, size_t index);

/* Writes a side's words into the heap, or into the mirror as a kernel would. */
void thing_store(const struct model *model, const struct thing *thing, vtfix_side side);

/* Lists in model->reached what that side's root reaches. */
void model_reach(struct model *model, vtfix_side side);
bool is_reached(const struct model *model, const struct thing *thing, vtfix_side side);

/* What a call does to one thing. Once all are sent, model_place asks where they went. */
void model_send(struct model *model, struct thing *thing);
void model_fetch(struct thing *thing);

/* A message that names the thing. */
const char *model_fault(const struct model *model, const struct thing *thing, const char *what);

/* These return NULL, or what is wrong. */
const char *model_place(struct model *model);
const char *model_check(struct model *model);

/* Under AddressSanitizer, forbids or allows reading all of the heap that is no thing. */
void model_guard(const struct model *model, bool forbidden);

#endif

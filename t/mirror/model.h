/* A model of a heap and its mirror, word by word, which knows nothing of vtfix's types or index.
 *
 * Each original is a thing, in a heap of the model's own where all else is guard words and freed
 * room is taken again at once. Each word that has been sent has a copy, which says what the device
 * must hold. A pointer there leads to a copy and not to an address, so the model notices when its
 * target's room is given to something else, however long ago the original died. */
#ifndef T_MIRROR_MODEL_H
#define T_MIRROR_MODEL_H

#include "t/mirror/items.h"

enum {
    PAGE_WORDS = 128, /* of plain data, for which a mirror has one checksum */
    SHORT_WORDS = 12,
    MOST_WORDS = 300 /* only plain data is ever more than short */
};

enum kind {
    BRANCH,
    PLAIN_BRANCH,
    LEAF,
    BLOB,
    CHOICE,
    LIST, /* the first that is an array, and has no table */
    RECORDS,
    NUMBERS
};

enum role {
    TABLE = 'T',
    VALUE = 'V',
    HOST_VALUE = 'H',
    HANDLE = 'P',
    TAG = 'G',
    OWN_COUNT = 'S', /* a blob's */
    LINK = 'L',
    MEMBER = 'M', /* points to a record */
    CURSOR = 'B',
    VIEW = 'a',
    OWNED_LEAF = 'O',
    OWNED_LIST = 'l',
    OWNED_NUMBERS = 'n',
    OWNED_RECORDS = 'r',
    END = 'E',  /* of the vector in the word before */
    COUNT = 'C' /* of the view in the word before */
};

struct thing {
    enum kind kind;
    uint64_t *host;
    size_t length;
    bool is_owned;
    bool is_foreign; /* bound, or in the base mirror */
};

/* A word on the device. */
struct copy {
    uint64_t *host, *device;
    enum kind kind;
    enum role role;
    uint64_t *unit;      /* where its object or element starts on the host */
    uint64_t record;     /* the host's word as it last crossed */
    uint64_t number;     /* what it holds, unless it has a target */
    struct copy *target; /* what it points to, or just past */
    bool is_past;
    size_t span;       /* the words that it points to; in a table's word, those of its object */
    struct copy *heir; /* what it became when it moved */
    bool is_alive;     /* its original has not been freed */
    unsigned left_at;  /* the check by which all pointers in the mirror must lead to its heir */
    bool is_foreign;
    bool is_blurred; /* its page crossed in part while the two sides differed, so has no checksum */
    unsigned last_linked; /* the check before the last download at which the host reached it */
    unsigned reached;     /* the last check in which the device's root led here */
    unsigned checked;
    uint64_t found; /* by that check */
    struct copy *next_in_bucket, *older;
};

/* What is known of a host word, for one call. */
enum mark {
    REACHED = 1,    /* from the host's root */
    SEEN = 2,       /* by the call */
    CHOSEN = 4,     /* or goes with something that is */
    RELINKED = 8,   /* its holder's copy leads elsewhere */
    CONTESTED = 16, /* plain data for which the call may be refused */
    MUST_SEND = 32,
    MAY_SEND = 64,
    MAY_LEAVE = 128, /* the mirror */
    MUST_LEAVE = 256
};

/* A word of the heap. */
struct cell {
    struct thing *thing;
    struct copy *copy; /* NULL unless the mirror holds this address */
    unsigned marks;
};

struct model {
    vtfix_registry *registry;
    vtfix_mirror *mirror;
    uint64_t seed;
    size_t size; /* of the heap, in words */
    uint64_t *heap, *end, *root;
    uint64_t *expected; /* the heap after the call */
    struct cell *cells;
    vtfix_range graves[8]; /* the last things that were freed */
    size_t deaths;
    uint64_t **marked; /* by the last walk of the host */
    size_t marked_count;
    struct copy **buckets, *newest, *device_root;
    struct copy **queue; /* of the last check, which starts with what the device reaches */
    size_t queued, reached_count;
    unsigned checks;
};

static inline struct cell *cell_of(const struct model *model, const uint64_t *word)
{
    return &model->cells[word - model->heap];
}

static inline uint64_t *target_of(const uint64_t *word)
{
    return (uint64_t *)(uintptr_t)*word;
}

static inline bool is_vector(enum role role)
{
    return role == OWNED_LIST || role == OWNED_NUMBERS || role == OWNED_RECORDS;
}

static inline bool is_owner(enum role role)
{
    return role == OWNED_LEAF || is_vector(role);
}

static inline bool is_followed(enum role role)
{
    return role == LINK || role == MEMBER || role == VIEW || is_owner(role);
}

static inline bool is_pointer(enum role role)
{
    return role == CURSOR || role == END || is_followed(role);
}

void model_open(struct model *model, vtfix_registry *registry, size_t population, uint64_t seed);
void model_close(struct model *model);
size_t model_random(struct model *model, size_t bound);

/* These take a word of a thing. */
enum role role_of(const struct model *model, const uint64_t *word);
bool starts_record(const struct model *model, const uint64_t *word);
size_t span_of(const struct model *model, const uint64_t *pointer);
uint64_t *unit_of(const struct model *model, uint64_t *word, size_t *length);

/* With NULL pointers and random values, mostly where something has just died. NULL for no room. */
struct thing *thing_new(struct model *model, enum kind kind);
void thing_free(struct model *model, struct thing *thing);

/* To a random length, in place, if there is room. */
void thing_resize(struct model *model, struct thing *thing);

/* Gives a word the value that it would have in a new thing. */
void word_reset(struct model *model, uint64_t *word);

/* Marks these words, and all that they lead to through the pointers that `follows` accepts; NULL
 * accepts all. model->marked lists those that lacked the mark. */
typedef bool word_test(const struct model *model, uint64_t *word);
void model_walk(struct model *model, uint64_t *first, size_t span, enum mark mark,
                word_test *follows);

/* Clears all marks, and then gives REACHED. */
void model_reach(struct model *model);

/* Makes a copy the one at its device address. */
struct copy *copy_new(struct model *model, struct copy like);
struct copy *copy_at(const struct model *model, const uint64_t *device);
uint64_t copy_value(const struct copy *copy);

/* What the device's word must be once the host's is sent, if its target has a copy by now. */
struct copy copy_as_sent(const struct model *model, uint64_t *word);

/* Compares both sides with the model. Returns NULL, or what is wrong. */
const char *model_check(struct model *model);
const char *model_fault(const struct model *model, const uint64_t *word, const char *what);

/* Under AddressSanitizer, forbids or allows reading all of the heap that no call may read. */
void model_guard(const struct model *model, bool forbidden);

#endif

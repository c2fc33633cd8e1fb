/* The objects that the tests of the core work on. No struct has padding, so bytes can be compared.
 */
#ifndef T_SAMPLE_TYPES_H
#define T_SAMPLE_TYPES_H

#include <vtfix.h>

struct animal;
typedef uint64_t (*zoo_trick)(uint64_t);

struct animal_ops {
    uint64_t legs;
    uint64_t (*weigh)(const struct animal *);
    const char *name;                    /* host only */
    int (*print)(const struct animal *); /* host only */
};

/* On its own it is a worm or a slug: one struct with two tables. */
struct animal {
    const struct animal_ops *ops;
    uint64_t seed;
};

struct bird {
    struct animal base;
    uint64_t wings;
};

struct snake {
    struct animal base;
    zoo_trick trick;
    uint64_t length;
};

/* Its dispatch pointer is not its first member. */
struct crab {
    uint64_t shell[3];
    struct animal base;
    uint64_t claws;
};

/* Two dispatch pointers, an array of functions, embedded objects and a host-only field. */
struct hydra {
    struct animal base;
    zoo_trick heads[3];
    struct animal tail;
    struct bird riders[2];
    uint64_t host_note;
};

/* No dispatch pointer at all. */
struct whistle {
    uint64_t pitch;
    zoo_trick trick;
};

/* It points to other data, so only a mirror can move it. */
struct keeper {
    struct animal base;
    size_t animal_count;
    struct animal **animals;
    const char *name;
    struct keeper *next;
};

/* The order of the module's entries. */
typedef enum zoo_entry {
    ZOO_WORM_OPS,
    ZOO_SLUG_OPS,
    ZOO_BIRD_OPS,
    ZOO_SNAKE_OPS,
    ZOO_CRAB_OPS,
    ZOO_HYDRA_OPS,
    ZOO_TAIL_OPS,
    ZOO_KEEPER_OPS,
    ZOO_BARE_OPS,
    ZOO_DOUBLE,
    ZOO_INVERT,
    ZOO_ENTRIES
} zoo_entry;

VTFIX_DECLARE_TYPE(animal_type);
VTFIX_DECLARE_TYPE(worm_type);
VTFIX_DECLARE_TYPE(bird_type);
VTFIX_DECLARE_TYPE(snake_type);
VTFIX_DECLARE_TYPE(crab_type);
VTFIX_DECLARE_TYPE(hydra_type);
VTFIX_DECLARE_TYPE(whistle_type);
VTFIX_DECLARE_TYPE(keeper_type);
VTFIX_DECLARE_MODULE(zoo);

/* What an animal's table makes of it, on the host. */
VTFIX_EXTERN uint64_t zoo_weigh(const struct animal *animal);

/* What a kernel makes of `count` animals; `weights` is device memory. A table whose host-only
 * entries are not 0 there weighs 0. Waits, and returns NULL or CUDA's message. */
VTFIX_EXTERN const char *zoo_weigh_on_gpu(const void *animals, size_t count, size_t stride,
                                          uint64_t *weights);

/* cudaDeviceReset, with the same result. */
VTFIX_EXTERN const char *zoo_reset_gpu(void);

#endif

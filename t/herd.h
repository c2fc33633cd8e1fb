/* Builds the zoo's objects as either side should hold them. This is the tests' oracle: it knows
 * the structs, and nothing of their slots. */
#ifndef T_HERD_H
#define T_HERD_H

#include "support.h"
#include "zoo.h"

/* Room for any animal, with some to spare. */
#define HERD_CELL ((size_t)128)

/* What lies between objects. */
#define HERD_GAP 0xa5

typedef enum herd_kind {
    HERD_WORMS, /* and slugs */
    HERD_BIRDS,
    HERD_SNAKES,
    HERD_HYDRAS,
    HERD_CRABS,
    HERD_WHISTLES,
    HERD_MIXED /* of the first four */
} herd_kind;

typedef struct herd {
    herd_kind kind;
    size_t count;
    size_t stride;
} herd;

/* What differs between the copies of one object. */
typedef struct herd_look {
    const void *address[ZOO_ENTRIES];
    uint64_t host_note;
} herd_look;

/* The zoo, with twins for its bare functions too. On the test driver the twins serve as the device
 * addresses. */
const vtfix_module *herd_module(void);

/* test_on_both for that module; but a run on the test driver leaves out cpu. */
void herd_test(const test_case *cases, size_t count);
void herd_test_cuda(const test_case *cases, size_t count);

const void *herd_host_address(zoo_entry entry);

/* As the host builds objects; as vtfix_fix leaves them; as vtfix_upload leaves them. */
herd_look herd_on_host(void);
herd_look herd_fixed(const vtfix_registry *registry);
herd_look herd_uploaded(const vtfix_registry *registry);

herd herd_of(herd_kind kind, size_t count);
vtfix_run herd_run(herd objects);
size_t herd_bytes(herd objects);
herd_kind herd_kind_at(herd objects, size_t index);
size_t herd_size_at(herd objects, size_t index);

/* Writes object `index` at `object`. */
void herd_build_one(void *object, herd objects, size_t index, const herd_look *look);

/* All of them in malloc memory, with HERD_GAP between them. */
unsigned char *herd_build(herd objects, herd_look look);

/* Writes those bytes to any kind of memory; or to a new allocation. */
void herd_put(vtfix_registry *registry, void *memory, herd objects, herd_look look);
void *herd_new(vtfix_registry *registry, vtfix_memory kind, herd objects, herd_look look);

/* A malloc copy of any kind of memory. */
unsigned char *herd_fetch(vtfix_registry *registry, const void *memory, size_t bytes);

/* Each of these notes the first difference. The first passes over the gaps. */
bool herd_is(vtfix_registry *registry, const void *memory, herd objects, herd_look look);
bool herd_holds(vtfix_registry *registry, const void *memory, const void *expected, size_t bytes);

/* Whether calls on the device give the host's results. It calls nothing unless all is fixed. */
bool herd_weighs_right(vtfix_registry *registry, const void *device, herd objects, herd_look look);

#endif

/* Builds the zoo's objects as either side should hold them. This is the tests' oracle: it knows
 * the structs, and nothing of their slots. */
#ifndef T_SAMPLE_OBJECTS_H
#define T_SAMPLE_OBJECTS_H

#include "t/support/sample_types.h"
#include "t/support/support.h"

/* Room for any animal, with some to spare. */
#define SAMPLE_CELL ((size_t)128)

/* What lies between objects. */
#define SAMPLE_GAP 0xa5

typedef enum sample_kind {
    SAMPLE_WORMS, /* and slugs */
    SAMPLE_BIRDS,
    SAMPLE_SNAKES,
    SAMPLE_HYDRAS,
    SAMPLE_CRABS,
    SAMPLE_WHISTLES,
    SAMPLE_MIXED /* of the first four */
} sample_kind;

typedef struct samples {
    sample_kind kind;
    size_t count;
    size_t stride;
} samples;

/* What differs between the copies of one object. */
typedef struct sample_look {
    const void *address[ZOO_ENTRIES];
    uint64_t host_note;
} sample_look;

/* The zoo, with twins for its bare functions too. On the test driver the twins serve as the device
 * addresses. */
const vtfix_module *sample_module(void);

/* test_on_both for that module; but a run on the test driver leaves out cpu. */
void sample_test(const test_case *cases, size_t count);
void sample_test_cuda(const test_case *cases, size_t count);

const void *sample_host_address(zoo_entry entry);

/* As the host builds objects; as vtfix_fix leaves them; as vtfix_upload leaves them. */
sample_look sample_on_host(void);
sample_look sample_fixed(const vtfix_registry *registry);
sample_look sample_uploaded(const vtfix_registry *registry);

samples sample_of(sample_kind kind, size_t count);
vtfix_run sample_run(samples objects);
size_t sample_bytes(samples objects);
sample_kind sample_kind_at(samples objects, size_t index);
size_t sample_size_at(samples objects, size_t index);

/* Writes object `index` at `object`. */
void sample_build_one(void *object, samples objects, size_t index, const sample_look *look);

/* All of them in malloc memory, with SAMPLE_GAP between them. */
unsigned char *sample_build(samples objects, sample_look look);

/* Writes those bytes to any kind of memory; or to a new allocation. */
void sample_put(vtfix_registry *registry, void *memory, samples objects, sample_look look);
void *sample_new(vtfix_registry *registry, vtfix_memory kind, samples objects, sample_look look);

/* A malloc copy of any kind of memory. */
unsigned char *sample_fetch(vtfix_registry *registry, const void *memory, size_t bytes);

/* Each of these notes the first difference. The first passes over the gaps. */
bool sample_is(vtfix_registry *registry, const void *memory, samples objects, sample_look look);
bool sample_holds(vtfix_registry *registry, const void *memory, const void *expected, size_t bytes);

/* Whether calls on the device give the host's results. It calls nothing unless all is fixed. */
bool sample_weighs_right(vtfix_registry *registry, const void *device, samples objects,
                         sample_look look);

#endif

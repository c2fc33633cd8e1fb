#include "t/support/sample_types.h"

#include <stdio.h>

VTFIX_FN static uint64_t double_it(uint64_t value)
{
    return 2 * value;
}

VTFIX_FN static uint64_t invert_it(uint64_t value)
{
    return ~value;
}

VTFIX_FN static uint64_t perform(zoo_trick trick, uint64_t value)
{
    return trick ? trick(value) : value;
}

VTFIX_FN static uint64_t weigh_worm(const struct animal *animal)
{
    return animal->seed + 1;
}

VTFIX_FN static uint64_t weigh_slug(const struct animal *animal)
{
    return animal->seed * 3;
}

VTFIX_FN static uint64_t weigh_bird(const struct animal *animal)
{
    return animal->seed ^ ((const struct bird *)animal)->wings;
}

VTFIX_FN static uint64_t weigh_snake(const struct animal *animal)
{
    const struct snake *snake = (const struct snake *)animal;
    return perform(snake->trick, animal->seed) + snake->length;
}

VTFIX_FN static uint64_t weigh_crab(const struct animal *animal)
{
    const struct crab *crab =
        (const struct crab *)((const char *)animal - offsetof(struct crab, base));
    return crab->shell[0] + crab->claws;
}

VTFIX_FN static uint64_t weigh_hydra(const struct animal *animal)
{
    const struct hydra *hydra = (const struct hydra *)animal;
    uint64_t weight = hydra->tail.ops->weigh(&hydra->tail);
    for (int i = 0; i < 3; i++)
        weight = perform(hydra->heads[i], weight) + animal->seed;
    for (int i = 0; i < 2; i++)
        weight += hydra->riders[i].base.ops->weigh(&hydra->riders[i].base);
    return weight;
}

#ifndef __CUDA_ARCH__
static int print_animal(const struct animal *animal)
{
    return puts(animal->ops->name);
}
#else
int print_animal(const struct animal *animal);
#endif

#define ANIMAL_TABLE(name, legs, weigh)                                                            \
    VTFIX_TABLE(struct animal_ops, name,                                                           \
                {legs, weigh, VTFIX_HOST_ONLY(#name), VTFIX_HOST_ONLY(print_animal)})

ANIMAL_TABLE(worm_ops, 0, weigh_worm);
ANIMAL_TABLE(slug_ops, 1, weigh_slug);
ANIMAL_TABLE(bird_ops, 2, weigh_bird);
ANIMAL_TABLE(snake_ops, 3, weigh_snake);
ANIMAL_TABLE(crab_ops, 10, weigh_crab);
ANIMAL_TABLE(hydra_ops, 4, weigh_hydra);
ANIMAL_TABLE(tail_ops, 5, weigh_slug);
ANIMAL_TABLE(keeper_ops, 6, weigh_worm);
ANIMAL_TABLE(bare_ops, 7, weigh_worm);

VTFIX_ABSTRACT_TYPE(animal_type, struct animal, ops);
VTFIX_TYPE(worm_type, struct animal, VTFIX_DISPATCH(struct animal, ops));
VTFIX_TYPE(bird_type, struct bird, VTFIX_DISPATCH(struct bird, base.ops));
VTFIX_TYPE(snake_type, struct snake, VTFIX_DISPATCH(struct snake, base.ops),
           VTFIX_FUNCTION(struct snake, trick));
VTFIX_TYPE(crab_type, struct crab, VTFIX_DISPATCH(struct crab, base.ops));
VTFIX_TYPE(hydra_type, struct hydra, VTFIX_DISPATCH(struct hydra, base.ops),
           VTFIX_FUNCTION(struct hydra, heads), VTFIX_DISPATCH(struct hydra, tail.ops),
           VTFIX_EMBEDDED(struct hydra, riders, bird_type),
           VTFIX_HOST_FIELD(struct hydra, host_note));
VTFIX_TYPE(whistle_type, struct whistle, VTFIX_FUNCTION(struct whistle, trick));
VTFIX_TYPE(keeper_type, struct keeper, VTFIX_DISPATCH(struct keeper, base.ops),
           VTFIX_POINTERS(struct keeper, animals, animal_type,
                          VTFIX_COUNT(struct keeper, animal_count)),
           VTFIX_STRING(struct keeper, name), VTFIX_POINTER(struct keeper, next, keeper_type));

VTFIX_MODULE(zoo, VTFIX_TABLE_FOR(worm_ops, worm_type), VTFIX_TABLE_FOR(slug_ops, worm_type),
             VTFIX_TABLE_FOR(bird_ops, bird_type), VTFIX_TABLE_FOR(snake_ops, snake_type),
             VTFIX_TABLE_FOR(crab_ops, crab_type), VTFIX_TABLE_FOR(hydra_ops, hydra_type),
             VTFIX_TABLE_AT(tail_ops, hydra_type, struct hydra, tail.ops),
             VTFIX_TABLE_FOR(keeper_ops, keeper_type), VTFIX_BARE_TABLE(bare_ops),
             VTFIX_BARE_FUNCTION(double_it), VTFIX_BARE_FUNCTION(invert_it));

VTFIX_FN static uint64_t weigh(const struct animal *animal)
{
    return animal->ops->weigh(animal) + animal->ops->legs;
}

uint64_t zoo_weigh(const struct animal *animal)
{
    return weigh(animal);
}

#ifdef __CUDACC__
static __global__ void weigh_all(const char *animals, size_t count, size_t stride,
                                 uint64_t *weights)
{
    const size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    const struct animal *animal = (const struct animal *)(animals + i * stride);
    weights[i] = animal->ops->name || animal->ops->print ? 0 : weigh(animal);
}

static const char *message_of(cudaError_t error)
{
    return error == cudaSuccess ? NULL : cudaGetErrorString(error);
}

const char *zoo_weigh_on_gpu(const void *animals, size_t count, size_t stride, uint64_t *weights)
{
    const unsigned block = 256;
    void *arguments[] = {&animals, &count, &stride, &weights};
    const cudaError_t error =
        cudaLaunchKernel((const void *)weigh_all, (unsigned)((count + block - 1) / block), block,
                         arguments, 0, NULL);
    return message_of(error == cudaSuccess ? cudaStreamSynchronize(NULL) : error);
}

const char *zoo_reset_gpu(void)
{
    return message_of(cudaDeviceReset());
}
#else
/* NOLINTNEXTLINE(readability-non-const-parameter): the other definition writes there */
const char *zoo_weigh_on_gpu(const void *animals, size_t count, size_t stride, uint64_t *weights)
{
    (void)animals, (void)count, (void)stride, (void)weights;
    return zoo_reset_gpu();
}

const char *zoo_reset_gpu(void)
{
    return "built without CUDA";
}
#endif

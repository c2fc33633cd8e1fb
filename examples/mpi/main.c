/* Rank 0 builds a graph and broadcasts its image. Each rank loads that on the GPU of its local rank
 * and adds up a share of the terms, and rank 0 checks the total. docs/clusters.md is its manual. */
#include "series.h"

#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

enum {
    COEFFICIENTS = 120,
    PIECE_BYTES = 8 << 20
};

static int rank, ranks;

/* Not exit, or the other ranks would wait for this one. MPI's own errors end the job too. */
static _Noreturn void fail(const char *message)
{
    fprintf(stderr, "series: rank %d: %s\n", rank, message);
    /* MPICH's launcher drops what it has not passed on when the abort reaches it. */
    thrd_sleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    abort();
}

static void check(vtfix_status status)
{
    if (status != VTFIX_OK)
        fail(vtfix_last_error());
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        fail("out of memory");
    return memory;
}

static size_t count_of_terms(int argc, char **argv)
{
    if (argc == 1)
        return 30000;
    char *end;
    const long long count = strtoll(argv[1], &end, 10);
    if (argc > 2 || *end || count < 1 || count > 1000000000)
        fail("usage: mpiexec -n RANKS series [TERMS], with 1 to 1000000000 terms");
    return (size_t)count;
}

static struct term *new_term(struct term *const *earlier, size_t i)
{
    if (i % 3 == 0) {
        struct constant *constant = allocate(1, sizeof *constant);
        *constant = (struct constant){{&constant_ops}, i + 1};
        return &constant->base;
    }
    if (i % 3 == 1) {
        struct polynomial *polynomial = allocate(1, sizeof *polynomial);
        uint64_t *coefficients = allocate(COEFFICIENTS, sizeof *coefficients);
        for (size_t k = 0; k < COEFFICIENTS; k++)
            coefficients[k] = i + k;
        *polynomial = (struct polynomial){{&polynomial_ops}, 2 * i + 1, coefficients, COEFFICIENTS};
        return &polynomial->base;
    }
    struct product *product = allocate(1, sizeof *product);
    *product = (struct product){{&product_ops}, earlier[i - 2], earlier[i - 1]};
    return &product->base;
}

/* Returns the image of a new series, of which nothing else is left. */
static char *build_image(vtfix_registry *registry, size_t count, size_t *bytes, uint64_t *sum)
{
    const struct series series = {allocate(count, sizeof(struct term *)), count};
    for (size_t i = 0; i < count; i++)
        series.terms[i] = new_term(series.terms, i);
    *sum = sum_on_host(&series);

    vtfix_mirror *mirror;
    check(vtfix_mirror_new(&mirror, registry, &series, vtfix_one(&series_type), NULL));
    for (size_t i = 0; i < count; i++) {
        if (series.terms[i]->ops == &polynomial_ops)
            free(((struct polynomial *)series.terms[i])->coefficients);
        free(series.terms[i]);
    }
    free(series.terms);

    check(vtfix_mirror_save(mirror, NULL, 0, NULL, 0, bytes));
    char *image = allocate(*bytes, 1);
    check(vtfix_mirror_save(mirror, NULL, 0, image, *bytes, bytes));
    vtfix_mirror_free(mirror);
    return image;
}

/* In pieces, since MPI counts in an int and an image may be larger than 2 GiB. */
static void broadcast(char **image, size_t *bytes)
{
    MPI_Bcast(bytes, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    if (rank != 0)
        *image = allocate(*bytes, 1);
    for (size_t sent = 0; sent < *bytes; sent += PIECE_BYTES) {
        const size_t piece = *bytes - sent < PIECE_BYTES ? *bytes - sent : PIECE_BYTES;
        MPI_Bcast(*image + sent, (int)piece, MPI_BYTE, 0, MPI_COMM_WORLD);
    }
}

/* This process's place among those on its machine. */
static int local_rank(void)
{
    MPI_Comm machine;
    int local;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local);
    MPI_Comm_free(&machine);
    return local;
}

static vtfix_registry *open_registry(void)
{
    vtfix_options options = VTFIX_OPTIONS_INIT;
    options.backend = VTFIX_BACKEND_ANY;
    const int gpu = use_gpu_of(local_rank());
    vtfix_registry *registry;
    check(vtfix_open_on(&registry, &series_module, &options, gpu));
    if (vtfix_registry_backend(registry) == VTFIX_BACKEND_CUDA)
        printf("rank %d: on GPU %d, %s\n", rank, gpu, vtfix_registry_device_name(registry));
    else
        printf("rank %d: on cpu\n", rank);
    return registry;
}

static uint64_t compute_share(vtfix_registry *registry, const char *image, size_t bytes)
{
    vtfix_root root = {NULL, vtfix_one(&series_type)};
    vtfix_mirror *mirror;
    check(vtfix_mirror_load(&mirror, registry, image, bytes, &root, 1, NULL));
    uint64_t share;
    const char *error = sum_on_device(registry, &share, root.objects, (size_t)rank, (size_t)ranks);
    if (error)
        fail(error);
    vtfix_mirror_free(mirror);
    return share;
}

int main(int argc, char **argv)
{
    /* vtfix starts threads, and they make no MPI call. */
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    /* Whole lines, so that the ranks' do not mix. */
    static char line[BUFSIZ];
    setvbuf(stdout, line, _IOLBF, sizeof line);
    vtfix_registry *registry = open_registry();

    char *image = NULL;
    size_t bytes = 0;
    uint64_t expected = 0;
    if (rank == 0) {
        image = build_image(registry, count_of_terms(argc, argv), &bytes, &expected);
        printf("the image has %zu bytes\n", bytes);
    }
    broadcast(&image, &bytes);
    const uint64_t share = compute_share(registry, image, bytes);
    free(image);
    vtfix_close(registry);

    uint64_t sum = 0;
    MPI_Reduce(&share, &sum, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("the shares add up to %" PRIu64 ", %s the host's %" PRIu64 "\n", sum,
               sum == expected ? "and match" : "but differ from", expected);
    MPI_Finalize();
    return sum == expected ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* What calls say after a kernel has crashed. That ends the process's use of CUDA. */
#include "t/support/support.h"

#include <pthread.h>

VTFIX_FN static int one(void)
{
    return 1;
}

VTFIX_MODULE(bystander, VTFIX_BARE_FUNCTION(one));

/* A store, since a call through a bad table may hang. */
static __global__ void store(int *place)
{
    *place = 1;
}

static vtfix_status crash_and_initialize(const vtfix_module *module, vtfix_launch *launch)
{
    store<<<1, 1>>>(NULL);
    tap_equal(cudaDeviceSynchronize(), cudaErrorIllegalAddress, "a store through NULL crashes");
    return bystander.initialize(module, launch);
}

static void *wait_elsewhere(void *registry)
{
    test_fails(vtfix_wait((vtfix_registry *)registry, NULL), VTFIX_ERROR_CUDA, TEST_CRASH_WORDS,
               "also on a thread that has no context");
    return NULL;
}

int main(void)
{
    vtfix_registry *registry = test_open(&bystander, VTFIX_BACKEND_CUDA, 0);
    if (!registry)
        return tap_done();
    vtfix_module crashing = bystander;
    crashing.initialize = crash_and_initialize;
    vtfix_registry *second = NULL;
    void *memory = NULL;
    test_fails(vtfix_open(&second, &crashing, NULL), VTFIX_ERROR_CUDA,
               "failed to initialize|" TEST_CRASH_WORDS, "a module's launch explains it");
    test_fails(vtfix_wait(registry, NULL), VTFIX_ERROR_CUDA,
               "CUDA_ERROR_ILLEGAL_ADDRESS|" TEST_CRASH_WORDS, "so does a wait");
    tap_note("%s", vtfix_last_error());
    pthread_t thread;
    if (pthread_create(&thread, NULL, wait_elsewhere, registry) || pthread_join(thread, NULL))
        tap_bail("no thread");
    test_fails(vtfix_alloc(registry, &memory, VTFIX_MEMORY_DEVICE, 1), VTFIX_ERROR_CUDA,
               TEST_CRASH_WORDS, "and an allocation");
    test_fails(vtfix_check_kernel(registry, (vtfix_kernel)NULL), VTFIX_ERROR_CUDA, TEST_CRASH_WORDS,
               "and the check of a kernel that the runtime no longer finds");
    test_fails(vtfix_open(&second, &bystander, NULL), VTFIX_ERROR_CUDA, TEST_CRASH_WORDS,
               "and opening again");
    vtfix_close(registry);
    return tap_done();
}

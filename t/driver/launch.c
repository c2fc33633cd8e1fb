/* Modules and launches. Before a kernel runs, what it is given is checked for the device's reach.
 */
#include "driver.h"

#include <string.h>

#include "kernels.h"
#include "kernels/tally.h"

#define FATBIN_MAGIC 0xba55ed50

struct CUfunc_st {
    CUmodule module;
};

struct CUmod_st {
    struct CUfunc_st fixup;
    struct CUfunc_st fixup_lone;
    struct CUfunc_st move;
};

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    BEGIN(NEEDS_CONTEXT | SPOILS_CAPTURE);
    if ((uintptr_t)image % sizeof(uint64_t) || *(const uint32_t *)image != FATBIN_MAGIC)
        return end(CUDA_ERROR_INVALID_IMAGE);
    *module = (CUmodule)resource_new(MODULE, NULL, sizeof **module)->start;
    **module = (struct CUmod_st){{*module}, {*module}, {*module}};
    return end(CUDA_SUCCESS);
}

CUresult cuModuleUnload(CUmodule hmod)
{
    BEGIN(NEEDS_CONTEXT | TIDIES);
    resource_free(resource_of(hmod, MODULE, __func__));
    return end(CUDA_SUCCESS);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    BEGIN(NEEDS_CONTEXT);
    *hfunc = strcmp(name, "vtfix_fixup") == 0        ? &hmod->fixup
             : strcmp(name, "vtfix_fixup_lone") == 0 ? &hmod->fixup_lone
             : strcmp(name, "vtfix_move") == 0       ? &hmod->move
                                                     : NULL;
    return end(*hfunc ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND);
}

/* A test's own kernel is just a pointer to whatever stands for its device link. */
CUresult cuFuncGetModule(CUmodule *hmod, CUfunction hfunc)
{
    BEGIN(0);
    *hmod = hfunc->module;
    return end(CUDA_SUCCESS);
}

static void check_objects(const struct vt_job *job, const char *objects)
{
    if (!(job->flags & VT_JOB_LIST)) {
        check_reach(objects, job->extent, "a job's objects");
        return;
    }
    check_reach(objects, job->count * VT_WORD, "a job's list");
    for (uint64_t i = 0; i < job->count; i++)
        if (((const char *const *)objects)[i])
            check_reach(((const char *const *)objects)[i], 1, "a listed object");
}

static void run_fixup(const task *self)
{
    const struct vt_job *job = &self->job;
    const void *const parts[] = {job->map.cells, job->image,   job->plan,
                                 job->tiles,     job->regions, job->tally};
    expose_all();
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (parts[i])
            check_reach(parts[i], 1, "a part of a job");
    for (uint64_t i = 0; job->tiles && i < job->count; i++)
        check_reach(job->tiles[i].plan, sizeof(struct vt_plan), "a tile's plan");
    check_objects(job, job->source);
    check_objects(job, job->destination);
    run_fixup_grid(self->blocks, self->threads, job);
}

static void run_move(const task *self)
{
    const struct vt_move *moves = self->source;
    expose_all();
    check_reach(moves, self->bytes * sizeof *moves, "the list of moves");
    for (size_t i = 0; i < self->bytes; i++) {
        check_reach(moves[i].source, moves[i].bytes, "a move's source");
        check_reach(moves[i].destination, moves[i].bytes, "a move's destination");
    }
    run_move_grid(self->blocks, self->threads, moves, self->bytes);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    BEGIN(NEEDS_CONTEXT);
    if (resource_of(f->module, MODULE, __func__)->context != current_context())
        return end(CUDA_ERROR_INVALID_HANDLE);
    if (!gridDimX || gridDimY * gridDimZ * blockDimY * blockDimZ != 1 || sharedMemBytes || extra)
        return end(CUDA_ERROR_INVALID_VALUE);
    task launch = {.blocks = gridDimX, .threads = blockDimX};
    if (f != &f->module->move) {
        launch.run = run_fixup;
        launch.job = *(const struct vt_job *)kernelParams[0];
        if (vt_job_is_lone(&launch.job) != (f == &f->module->fixup_lone))
            complain("a job is given to the wrong kernel");
    } else {
        launch.run = run_move;
        launch.source = *(const struct vt_move **)kernelParams[0];
        launch.bytes = *(const uint64_t *)kernelParams[1];
    }
    test_driver.launches++;
    return end(enqueue(hStream, launch));
}

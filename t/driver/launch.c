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
    struct CUfunc_st fixup_arena;
    struct CUfunc_st fixup_image;
    struct CUfunc_st sum_pages;
    struct CUfunc_st move;
};

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    BEGIN(NEEDS_CONTEXT | SPOILS_CAPTURE);
    if ((uintptr_t)image % sizeof(uint64_t) || *(const uint32_t *)image != FATBIN_MAGIC)
        return end(CUDA_ERROR_INVALID_IMAGE);
    *module = (CUmodule)resource_new(MODULE, NULL, sizeof **module)->start;
    **module = (struct CUmod_st){{*module}, {*module}, {*module}, {*module}, {*module}, {*module}};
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
    *hfunc = strcmp(name, "vtfix_fixup") == 0         ? &hmod->fixup
             : strcmp(name, "vtfix_fixup_lone") == 0  ? &hmod->fixup_lone
             : strcmp(name, "vtfix_fixup_arena") == 0 ? &hmod->fixup_arena
             : strcmp(name, "vtfix_fixup_image") == 0 ? &hmod->fixup_image
             : strcmp(name, "vtfix_sum_pages") == 0   ? &hmod->sum_pages
             : strcmp(name, "vtfix_move") == 0        ? &hmod->move
                                                      : NULL;
    return end(*hfunc ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND);
}

/* A test's own kernel is just a pointer to whatever stands for its device link. */
CUresult cuFuncGetModule(CUmodule *hmod, CUfunction hfunc)
{
    BEGIN(0);
    *hmod = hfunc->module;
    return end(*hmod ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE);
}

/* As a CUkernel, it points to NULL and then to such a kernel. */
CUresult cuKernelGetFunction(CUfunction *pFunc, CUkernel kernel)
{
    BEGIN(NEEDS_CONTEXT);
    *pFunc = ((CUfunction *)kernel)[1];
    return end(*pFunc ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE);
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
    const void *const parts[] = {job->map.cells, job->entries, job->type, job->tiling,
                                 job->regions,   job->tally,   job->image};
    expose_all();
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (parts[i])
            check_reach(parts[i], 1, "a part of a job");
    for (uint64_t i = 0; job->tiling && i < job->tiling->tile_count; i++) {
        const struct vt_tile *tile = &job->tiling->tiles[i];
        check_reach(tile, sizeof *tile, "a tile");
        check_reach(tile->type, sizeof *tile->type, "a tile's type");
        check_reach(tile->objects, tile->count * tile->type->size, "a tile's objects");
        const struct vt_type *const *targets = job->tiling->targets + tile->first_target;
        check_reach(targets, tile->type->slot_count * VT_WORD, "a tile's targets");
        for (uint64_t k = 0; k < tile->type->slot_count; k++)
            if (targets[k])
                check_reach(targets[k], sizeof *targets[k], "a target's type");
    }
    if (!job->tiling && !job->image) {
        check_objects(job, job->source);
        check_objects(job, job->destination);
    }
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

static void run_sum_pages(const task *self)
{
    const struct vt_page_job *job = &self->page_job;
    const size_t pages = (job->bytes + job->page_bytes - 1) / job->page_bytes;
    expose_all();
    check_reach(job->memory, job->bytes, "the pages");
    check_reach(job->sums, pages * sizeof *job->sums, "the pages' sums");
    check_reach(job->has_changed, pages, "the pages' flags");
    run_page_grid(self->blocks, self->threads, job);
}

CUresult test_driver_run(void (*function)(void *), void *argument)
{
    BEGIN(0);
    const CUresult result = finish_stream(CU_STREAM_LEGACY);
    expose_all();
    function(argument);
    hide_all();
    return end(result);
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
    if (f == &f->module->sum_pages) {
        launch.run = run_sum_pages;
        launch.page_job = *(const struct vt_page_job *)kernelParams[0];
    } else if (f != &f->module->move) {
        launch.run = run_fixup;
        launch.job = *(const struct vt_job *)kernelParams[0];
        if (vt_job_is_single_slot(&launch.job) != (f == &f->module->fixup_lone) ||
            !launch.job.image != (f != &f->module->fixup_image) ||
            (launch.job.tiling != NULL) != (f == &f->module->fixup_arena))
            complain("a job is given to the wrong kernel");
    } else {
        launch.run = run_move;
        launch.source = *(const struct vt_move **)kernelParams[0];
        launch.bytes = *(const uint64_t *)kernelParams[1];
    }
    test_driver.launches++;
    return end(enqueue(hStream, launch));
}

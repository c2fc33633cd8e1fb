/* Streams as queues, and graphs as queues that are kept. */
#include "driver.h"

#include <stdlib.h>

struct CUgraph_st {
    task *tasks;
    unsigned holders;
    bool spoiled;
    bool blocks;
};

struct CUstream_st {
    task *tasks;
    CUgraph capture;
    CUstream next_busy;
    bool blocks; /* it takes turns with the legacy stream */
};

static struct CUstream_st legacy;
static _Thread_local struct CUstream_st per_thread = {.blocks = true};
static CUstream busy;
static CUgraph open_capture;
static _Thread_local CUstreamCaptureMode capture_mode;

static CUstream resolve(CUstream stream)
{
    if (!stream || stream == CU_STREAM_LEGACY)
        return &legacy;
    if (stream == CU_STREAM_PER_THREAD)
        return &per_thread;
    resource_of(stream, STREAM, "a call in a stream");
    return stream;
}

bool is_capturing(CUstream stream)
{
    return resolve(stream)->capture != NULL;
}

static CUresult spoil(CUgraph capture)
{
    capture->spoiled = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult spoil_captures(void)
{
    return open_capture && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED ? spoil(open_capture)
                                                                          : CUDA_SUCCESS;
}

static bool meets_capture(CUstream stream)
{
    return stream == &legacy && open_capture && open_capture->blocks;
}

CUresult enqueue(CUstream stream, task work)
{
    stream = resolve(stream);
    if (meets_capture(stream))
        return spoil(open_capture);
    if (!stream->capture && !stream->tasks) {
        stream->next_busy = busy;
        busy = stream;
    }
    task **link = stream->capture ? &stream->capture->tasks : &stream->tasks;
    while (*link)
        link = &(*link)->next;
    *link = must_allocate(sizeof work);
    **link = work;
    return CUDA_SUCCESS;
}

static void run_tasks(const task *work)
{
    for (; work; work = work->next)
        work->run(work);
}

static void free_tasks(task *work)
{
    for (task *next = NULL; work; work = next) {
        next = work->next;
        if (work->owns_source)
            free((void *)work->source);
        free(work);
    }
}

static void run_stream(CUstream stream)
{
    task *tasks = stream->tasks;
    if (!tasks)
        return;
    stream->tasks = NULL;
    CUstream *link = &busy;
    while (*link != stream)
        link = &(*link)->next_busy;
    *link = stream->next_busy;
    run_tasks(tasks);
    hide_all();
    free_tasks(tasks);
}

/* An empty stream waits for nothing, not even for the legacy one. */
static void drain(CUstream stream)
{
    if (stream->blocks && stream->tasks)
        run_stream(&legacy);
    run_stream(stream);
}

static CUstream first_blocking(void)
{
    CUstream stream = busy;
    while (stream && !stream->blocks)
        stream = stream->next_busy;
    return stream;
}

CUresult finish_stream(CUstream stream)
{
    stream = resolve(stream);
    if (stream->capture || meets_capture(stream))
        return spoil(open_capture);
    test_driver.waits++;
    while (stream == &legacy && first_blocking())
        run_stream(first_blocking());
    drain(stream);
    return CUDA_SUCCESS;
}

void finish_all_streams(void)
{
    test_driver.waits++;
    while (busy)
        drain(busy);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    BEGIN(NEEDS_CONTEXT);
    if (Flags != CU_STREAM_NON_BLOCKING)
        complain("only non-blocking streams are simulated");
    *phStream = (CUstream)resource_new(STREAM, NULL, sizeof **phStream)->start;
    return end(CUDA_SUCCESS);
}

CUresult cuStreamDestroy(CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT | TIDIES);
    drain(resolve(hStream));
    resource_free(resource_of(hStream, STREAM, __func__));
    return end(CUDA_SUCCESS);
}

/* A wait that fails has still ended the stream's work. */
CUresult cuStreamSynchronize(CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT | SPOILS_CAPTURE | FAILS_LATE);
    return end(finish_stream(hStream));
}

struct CUevent_st {
    CUstream stream;
};

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    (void)Flags;
    BEGIN(NEEDS_CONTEXT);
    *phEvent = (CUevent)resource_new(EVENT, NULL, sizeof **phEvent)->start;
    (*phEvent)->stream = NULL;
    return end(CUDA_SUCCESS);
}

CUresult cuEventDestroy(CUevent hEvent)
{
    BEGIN(NEEDS_CONTEXT | TIDIES);
    resource_free(resource_of(hEvent, EVENT, __func__));
    return end(CUDA_SUCCESS);
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    hEvent->stream = hStream;
    return end(CUDA_SUCCESS);
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    BEGIN(NEEDS_CONTEXT | SPOILS_CAPTURE | FAILS_LATE);
    return end(hEvent->stream ? finish_stream(hEvent->stream) : CUDA_SUCCESS);
}

CUresult cuEventQuery(CUevent hEvent)
{
    BEGIN(NEEDS_CONTEXT | SPOILS_CAPTURE);
    return end(hEvent->stream && resolve(hEvent->stream)->tasks ? CUDA_ERROR_NOT_READY
                                                                : CUDA_SUCCESS);
}

static void run_wait(const task *self)
{
    resource_of(self->destination, EVENT, __func__);
    drain(resolve(((CUevent)self->destination)->stream));
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    BEGIN(NEEDS_CONTEXT);
    if (is_capturing(hStream) != (Flags == CU_EVENT_WAIT_EXTERNAL))
        complain("a capture, and nothing else, must wait for an outside event as external");
    return end(enqueue(hStream, (task){.run = run_wait, .destination = hEvent}));
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    BEGIN(NEEDS_CONTEXT | TIDIES); /* its failure too is one that the library passes over */
    if (meets_capture(resolve(hStream)))
        return end(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    *captureStatus =
        is_capturing(hStream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return end(CUDA_SUCCESS);
}

/* NOLINTBEGIN(readability-non-const-parameter): the driver's own prototypes */
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                CUgraph *graph, const CUgraphNode **last, size_t *last_count)
{
    if (id || last || last_count)
        complain("only a capture's status and graph are simulated");
    BEGIN(NEEDS_CONTEXT);
    if (graph)
        *graph = resolve(stream)->capture;
    *status =
        is_capturing(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return end(CUDA_SUCCESS);
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes)
{
    BEGIN(0);
    size_t count = 0;
    for (task *node = hGraph->tasks; node; node = node->next, count++)
        if (nodes && count < *numNodes)
            nodes[count] = (CUgraphNode)node;
    *numNodes = count;
    return end(CUDA_SUCCESS);
}

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type)
{
    BEGIN(0);
    *type =
        ((const task *)hNode)->allocates ? CU_GRAPH_NODE_TYPE_MEM_ALLOC : CU_GRAPH_NODE_TYPE_KERNEL;
    return end(CUDA_SUCCESS);
}

CUresult cuGraphMemAllocNodeGetParams(CUgraphNode hNode, CUDA_MEM_ALLOC_NODE_PARAMS *params_out)
{
    BEGIN(0);
    const task *node = (const task *)hNode;
    *params_out = (CUDA_MEM_ALLOC_NODE_PARAMS){.bytesize = node->bytes,
                                               .dptr = (CUdeviceptr)node->destination};
    return end(node->allocates ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}
/* NOLINTEND(readability-non-const-parameter) */

static void call_function(const task *self)
{
    self->function(self->destination);
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    BEGIN(NEEDS_CONTEXT);
    return end(
        enqueue(hStream, (task){.run = call_function, .function = fn, .destination = userData}));
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    const bool restores = capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED;
    BEGIN(restores ? TIDIES : 0);
    const CUstreamCaptureMode previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return end(CUDA_SUCCESS);
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    BEGIN(NEEDS_CONTEXT);
    if (open_capture || mode != CU_STREAM_CAPTURE_MODE_GLOBAL || capture_mode != mode)
        complain("only one global capture is simulated, in a thread of that mode");
    open_capture = resolve(hStream)->capture = must_allocate(sizeof *open_capture);
    open_capture->blocks = resolve(hStream)->blocks;
    return end(CUDA_SUCCESS);
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    BEGIN(NEEDS_CONTEXT);
    *phGraph = resolve(hStream)->capture;
    (*phGraph)->holders = 1;
    open_capture = resolve(hStream)->capture = NULL;
    return end((*phGraph)->spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    (void)flags;
    BEGIN(NEEDS_CONTEXT);
    hGraph->holders++;
    *phGraphExec = (CUgraphExec)hGraph;
    return end(CUDA_SUCCESS);
}

static void replay(const task *self)
{
    run_tasks(self->source);
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    BEGIN(NEEDS_CONTEXT);
    return end(enqueue(hStream, (task){.run = replay, .source = ((CUgraph)hGraphExec)->tasks}));
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    BEGIN(0);
    if (--hGraph->holders == 0) {
        free_tasks(hGraph->tasks);
        free(hGraph);
    }
    return end(CUDA_SUCCESS);
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    return cuGraphDestroy((CUgraph)hGraphExec);
}

/* The CUDA driver calls that tests make beside the library's. They reach a real driver and the test
 * driver alike, need no CUDA header, and end the program if they fail. */
#ifndef T_GPU_H
#define T_GPU_H

#include <semaphore.h>
#include <stdbool.h>
#include <vtfix.h>

#include "t/driver/control.h"
#include "t/support/support.h"

typedef struct CUctx_st *gpu_context;
typedef struct CUgraphExec_st *gpu_graph;

/* Only if gpu_is_simulated. */
driver_control *gpu_simulator(void);

/* Any other call of the driver. */
void *gpu_symbol(const char *name);

gpu_context gpu_current_context(void);
void gpu_set_context(gpu_context context);

/* Each of these two makes its result current. */
gpu_context gpu_primary_context(int device);
gpu_context gpu_context_new(void);
void gpu_context_free(gpu_context context);
void gpu_reset_primary_context(void);

/* The calls below need a current context. The stream does not wait for the default one. */
vtfix_stream gpu_stream_new(void);
void gpu_stream_free(vtfix_stream stream);

/* In the strictest mode, in which a wait or a plain allocation spoils the capture. */
void gpu_capture_begin(vtfix_stream stream);
gpu_graph gpu_capture_end(vtfix_stream stream);

/* Launches, and waits. */
void gpu_graph_replay(gpu_graph graph, vtfix_stream stream);
void gpu_graph_free(gpu_graph graph);

void *gpu_alloc_async(size_t bytes, vtfix_stream stream);
void gpu_free_async(void *memory, vtfix_stream stream);
void gpu_copy_async(void *destination, const void *source, size_t bytes, vtfix_stream stream);
void gpu_call_async(void (*function)(void *), void *argument, vtfix_stream stream);

/* Holds a stream up. A deadline turns a hidden wait for that stream from a hang into a failure. */
typedef struct gpu_gate {
    sem_t opened;
    bool gave_up;
} gpu_gate;
void gpu_gate_close(gpu_gate *gate, vtfix_stream stream);

/* Waits for the stream, and returns whether it was held up until now. */
bool gpu_gate_open(gpu_gate *gate, vtfix_registry *registry, vtfix_stream stream);

/* Whether the driver knows of an allocation at `address`. */
bool gpu_is_allocated(const void *address);

#endif

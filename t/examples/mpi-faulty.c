/* Linked into examples/mpi, to give the fault that SERIES_FAULT names to the ranks that have it in
 * their environment. MPI lets a program replace its calls, and keeps the real ones as PMPI_. */
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static bool has_fault(const char *name)
{
    const char *const chosen = getenv("SERIES_FAULT");
    return chosen && strcmp(chosen, name) == 0;
}

/* One bit of the image arrives wrong. */
int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    const int result = PMPI_Bcast(buffer, count, datatype, root, comm);
    if (datatype == MPI_BYTE && has_fault("image"))
        ((unsigned char *)buffer)[count / 2] ^= 1;
    return result;
}

/* This rank's share is lost. */
int MPI_Reduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
               int root, MPI_Comm comm)
{
    static const uint64_t nothing = 0;
    return PMPI_Reduce(has_fault("share") ? &nothing : sendbuf, recvbuf, count, datatype, op, root,
                       comm);
}

"""Calls extension.so, in the current directory, on the arrays of one package.

usage: extension.py array|torch|cupy
"""
import ctypes
import sys
import weakref
from ctypes import POINTER, c_char_p, c_int, c_uint, c_void_p

library = ctypes.CDLL("./extension.so")
library.model_new.argtypes = [POINTER(c_void_p), c_int, c_void_p]
library.model_apply.argtypes = [c_void_p, c_void_p, c_uint, c_void_p]
library.model_free.argtypes = [c_void_p]
library.model_new.restype = library.model_apply.restype = c_char_p
library.model_free.restype = None

COUNT = 1000


def check(message):
    if message:
        raise RuntimeError(message.decode())


class Model:
    """Takes addresses of contiguous float32 arrays, which the caller keeps alive."""

    def __init__(self, gpu, weights):
        self.handle = c_void_p()
        check(library.model_new(self.handle, gpu, weights))
        weakref.finalize(self, library.model_free, self.handle)

    def apply(self, values, count, stream):
        check(library.model_apply(self.handle, values, count, stream))


def expect(x, power):
    """The weights are 0, 1, 2..., and x, which began as twos, has met them `power` times."""
    if x.tolist() != [2 * i**power for i in range(COUNT)]:
        sys.exit(f"after {power} calls, the values begin with {x.tolist()[:5]}")


def on_array():
    from array import array

    weights, x = array("f", range(COUNT)), array("f", [2] * COUNT)
    model = Model(-1, weights.buffer_info()[0])
    model.apply(x.buffer_info()[0], len(x), None)
    expect(x, 1)
    try:
        Model(1000, None)
    except RuntimeError as error:
        print(error)
    else:
        sys.exit("a GPU that does not exist raised no exception")
    return model


# The second call of each is captured. A launch in any other stream would be missing from the graph.
def on_torch():
    import torch

    weights = torch.arange(COUNT, dtype=torch.float32, device="cuda")
    x = torch.full_like(weights, 2)
    model = Model(weights.device.index, weights.data_ptr())
    model.apply(x.data_ptr(), x.numel(), torch.cuda.current_stream().cuda_stream)
    expect(x, 1)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        model.apply(x.data_ptr(), x.numel(), torch.cuda.current_stream().cuda_stream)
    expect(x, 1)
    graph.replay()
    expect(x, 2)
    return model


def on_cupy():
    import cupy

    weights = cupy.array(list(range(COUNT)), dtype=cupy.float32)
    x = cupy.array([2] * COUNT, dtype=cupy.float32)
    model = Model(weights.device.id, weights.data.ptr)
    model.apply(x.data.ptr, x.size, cupy.cuda.get_current_stream().ptr)
    expect(x, 1)

    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        model.apply(x.data.ptr, x.size, cupy.cuda.get_current_stream().ptr)
        graph = stream.end_capture()
        expect(x, 1)
        graph.launch()
        expect(x, 2)
    return model


# This model is freed as Python exits.
last = {"array": on_array, "torch": on_torch, "cupy": on_cupy}[sys.argv[1]]()

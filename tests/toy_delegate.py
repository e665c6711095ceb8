"""A real TFLite external delegate, which takes the graph's float additions and does them in NumPy.

cffi wraps this module in a shared library. The variable TOY_DELEGATE says how it misbehaves.
"""

import os
import signal
from pathlib import Path

import numpy as np

ADD, FLOAT32, ERROR = 0, 1, 1
# The parts of TFLite's C interface that are used here, with padding for the rest.
DECLARATIONS = """
typedef struct { int size; int data[1]; } Ints;
typedef struct { int type; float *data; Ints *dims; int skipped[4]; size_t bytes; void *rest[8]; }
    Tensor;
typedef struct { Ints *inputs, *outputs; } Node;
typedef struct Context Context;
typedef struct {
    void *init, *free;
    int (*prepare)(Context *, Node *), (*invoke)(Context *, Node *);
    void *profiling; int code; void *rest[5];
} Kernel;
struct Context {
    size_t count;
    int (*plan)(Context *, Ints **);
    Tensor *tensors;
    void *owner;
    int (*resize)(Context *, Tensor *, Ints *);
    void *report, *add_tensors;
    int (*node)(Context *, int, Node **, Kernel **);
    int (*replace)(Context *, Kernel, Ints *, void *);
};
typedef struct { void *data; int (*prepare)(Context *, void *); void *rest[5]; } Delegate;
void *malloc(size_t);
"""
# cffi takes this type's version tag for a lock, and spins for ever once Python has set it.
UNLOCK = """
__attribute__((constructor)) static void unlock(void) { PyType_Modified(&PyCapsule_Type); }
"""


def build(folder):
    import cffi

    builder = cffi.FFI()
    builder.cdef(DECLARATIONS)
    builder.embedding_api("""
        void *tflite_plugin_create_delegate(char **, char **, size_t, void *);
        void tflite_plugin_destroy_delegate(void *);
    """)
    builder.set_source("toy_library", DECLARATIONS + UNLOCK)
    builder.embedding_init_code(
        f"import runpy, toy_library as t\nrunpy.run_path({__file__!r})['attach'](t.ffi, t.lib)"
    )
    return Path(builder.compile(str(folder), target="libtoy.so"))


def attach(ffi, lib):
    def mood():
        return os.environ.get("TOY_DELEGATE")

    def numbers(ints):
        return ffi.unpack(ints.data + 0, ints.size)

    def new_ints(values):
        memory = ffi.cast("int *", lib.malloc(4 + 4 * len(values)))
        memory[0 : 1 + len(values)] = [len(values), *values]
        return ffi.cast("Ints *", memory)

    def tensors(context, node):
        return [context.tensors + n for n in numbers(node.inputs) + numbers(node.outputs)]

    @ffi.callback("int(Context *, Node *)", error=ERROR)
    def prepare(context, node):
        first, _, total = tensors(context, node)
        return context.resize(context, total, new_ints(numbers(first.dims)))

    @ffi.callback("int(Context *, Node *)", error=ERROR)
    def invoke(context, node):
        if mood() == "crashing":
            os.kill(os.getpid(), signal.SIGSEGV)
        a, b, total = (
            np.frombuffer(ffi.buffer(t.data, t.bytes), "f") for t in tensors(context, node)
        )
        total[:] = a - b if mood() == "wrong" else a + b
        return ERROR if mood() == "failing" else 0

    @ffi.callback("int(Context *, void *)", error=ERROR)
    def take_additions(context, delegate):
        plan, node, kernel = ffi.new("Ints **"), ffi.new("Node **"), ffi.new("Kernel **")
        context.plan(context, plan)
        taken = []
        for index in numbers(plan[0]):
            context.node(context, index, node, kernel)
            if kernel[0].code == ADD:
                a, b, _ = tensors(context, node[0])
                taken += [index] * (a.type == FLOAT32 and a.bytes == b.bytes)
        ours = ffi.new("Kernel *", {"prepare": prepare, "invoke": invoke})
        return context.replace(context, ours[0], new_ints(taken), delegate)

    toy = ffi.new("Delegate *", {"prepare": take_additions})

    @ffi.def_extern()
    def tflite_plugin_create_delegate(*_):
        return ffi.NULL if mood() == "absent" or not take_additions else toy

    @ffi.def_extern()
    def tflite_plugin_destroy_delegate(_):
        pass

"""ONNX Runtime, with all graph optimisations, on buffers that are bound once."""

from collections.abc import Iterator
from string import Template

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from row import Array

from peers import Call, Task

OPSETS = {"": 23, "com.microsoft": 1}

# Nodes in ONNX's text syntax, one a line. Inputs have their names in the `.te` file, results are
# out0 and out1, and $name is a size or an attribute.
SQUARED_DISTANCES = """
    xx = ReduceSumSquare(X, axis1)
    yy = ReduceSumSquare<keepdims=0>(Y, axis1)
    norms = Add(xx, yy)
    squared = Gemm<transB=1, alpha=-2.0>(X, Y, norms)"""
SPELLINGS = {
    "matmul": ["out0 = Gemm<transA=$transpose_a, transB=$transpose_b>(A, B)"],
    "conv": ["out0 = Conv<strides=[$stride, $stride], pads=[$pad, $pad, $pad, $pad]>(X, W)"],
    "matvec": [
        "out0 = MatMul(A, x)",
        """row = Unsqueeze(x, axis0)
        product = Gemm<transB=1>(row, A)
        out0 = Squeeze(product, axis0)""",
    ],
    "batch_matmul_nt": ["out0 = com.microsoft.FusedMatMul<transB=1>(A, B)"],
    "dense_gelu": [
        """h = Gemm<transB=1>(X, W)
        out0 = com.microsoft.BiasGelu(h, bias)"""
    ],
    "conv3x3_relu": [
        """h = Conv<pads=[1, 1, 1, 1]>(X, W, bias)
        out0 = Relu(h)"""
    ],
    "depthwise3x3": [
        """w = Unsqueeze(W, axis1)
        out0 = Conv<pads=[1, 1, 1, 1], group=$channels>(X, w)"""
    ],
    "softmax": ["out0 = Softmax(X)"],
    "layer_norm": ["out0 = LayerNormalization(X, gamma, beta)"],
    "attention": [
        "out0 = com.microsoft.MultiHeadAttention<num_heads=1>(Q, K, V)",
        "out0 = Attention<q_num_heads=1, kv_num_heads=1>(Q, K, V)",
        """s = com.microsoft.FusedMatMul<transB=1, alpha=$scale>(Q, K)
        p = Softmax(s)
        out0 = MatMul(p, V)""",
    ],
    "swiglu": [
        """gate = com.microsoft.QuickGelu<alpha=1.0>(A)
        out0 = Mul(gate, B)"""
    ],
    "tensor_add": ["out0 = Add(A, B)"],
    "row_sum": ["out0 = ReduceSum<keepdims=0>(A, axis1)"],
    "column_sum": ["out0 = ReduceSum<keepdims=0>(A, axis0)"],
    "total_sum": ["out0 = ReduceSum<keepdims=0>(A)"],
    "first_max": [
        """index = ArgMax<axis=1>(X)
        value = GatherElements<axis=1>(X, index)
        flat = Squeeze(index, axis1)
        out0 = Cast<to=6>(flat)
        out1 = Squeeze(value, axis1)"""
    ],
    "transpose": ["out0 = Transpose(A)"],
    "segment_sum": [
        """shape = Constant<value_ints=[$segments, $d]>()
        zeros = ConstantOfShape(shape)
        index = Unsqueeze(ids, axis1)
        all = Constant<value_ints=[$n, $d]>()
        indices = Expand(index, all)
        out0 = ScatterElements<reduction="add">(zeros, indices, data)"""
    ],
    "scatter_add": ['out0 = ScatterElements<reduction="add">(base, index, src)'],
    "min_plus": [
        """a = Unsqueeze(A, axis2)
        sums = Add(a, B)
        out0 = ReduceMin<keepdims=0>(sums, axis1)"""
    ],
    "pairwise_distance": [
        'out0 = com.microsoft.CDist<metric="euclidean">(X, Y)',
        f"""{SQUARED_DISTANCES}
        out0 = Sqrt(squared)""",
    ],
    "gaussian_sum": [
        f"""{SQUARED_DISTANCES}
        factor = Constant<value_float=-0.5>()
        exponents = Mul(squared, factor)
        kernel = Exp(exponents)
        out0 = MatMul(kernel, weight)"""
    ],
    "rms_norm": ["out0 = RMSNormalization(X, gamma)"],
    "batch_norm": [
        """zeros = Sub(beta, beta)
        ones = Exp(zeros)
        out0, mean, variance = BatchNormalization<training_mode=1>(X, gamma, beta, zeros, ones)"""
    ],
    "log_sum_exp": [
        """peak = ReduceMax<keepdims=0>(X, axis0)
        shifted = Sub(X, peak)
        terms = Exp(shifted)
        total = ReduceSum<keepdims=0>(terms, axis0)
        logarithm = Log(total)
        out0 = Add(peak, logarithm)"""
    ],
    "blur": [
        """outer = Constant<value_ints=[0, 1]>()
        image = Unsqueeze(X, outer)
        wide = Constant<value_ints=[1, 1, 1, 5]>()
        row = Reshape(taps, wide)
        column = Transpose<perm=[0, 1, 3, 2]>(row)
        across = Conv(image, row)
        down = Conv(across, column)
        out0 = Squeeze(down, outer)"""
    ],
    "max_pool": ["out0 = MaxPool<kernel_shape=[3, 3], strides=[2, 2]>(X)"],
    "grouped_conv1d": ["out0 = Conv<dilations=[3], group=$groups>(X, W)"],
    "embedding_bag": [
        """rows = Gather(table, ids)
        out0 = ReduceSum<keepdims=0>(rows, axis1)"""
    ],
}


def describe() -> str:
    return f"ONNX Runtime {onnxruntime.__version__}"


def model_of(spelling: str, task: Task, outputs: dict[str, Array]) -> bytes:
    values = {"transpose_a": 0, "transpose_b": 0, "scale": task.row.sizes.get("d", 1) ** -0.5}
    text = Template(spelling).substitute(values | task.row.sizes | task.row.attributes)
    nodes = [onnx.parser.parse_node(line) for line in text.strip().splitlines()]
    inputs, results = (
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in arrays.items()
        ]
        for arrays in (task.inputs, outputs)
    )
    axes = [numpy_helper.from_array(np.array([axis]), f"axis{axis}") for axis in range(3)]
    graph = helper.make_graph(nodes, task.row.workload, inputs, results, axes)
    opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=11).SerializeToString())


def call_of(spelling: str, task: Task) -> Call:
    outputs = {f"out{i}": array for i, array in enumerate(task.outputs)}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = task.threads
    options.log_severity_level = 3
    model = model_of(spelling, task, outputs)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    binding = session.io_binding()
    for bind, arrays in ((binding.bind_input, task.inputs), (binding.bind_output, outputs)):
        for name, array in arrays.items():
            bind(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)

    def call() -> list[Array]:
        session.run_with_iobinding(binding)
        return task.outputs

    return call


def candidates(task: Task) -> Iterator[Call]:
    # One at a time, since each session has threads of its own that spin.
    return (call_of(spelling, task) for spelling in SPELLINGS.get(task.row.workload, []))

"""A ModernBERT checkpoint as an ONNX graph with 8-bit weights, so that running it needs no PyTorch."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import onnx
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

Value = str
"""The name of a tensor in the graph."""

_RUNTIME = "com.microsoft"
_OPERATOR_SETS = {"": 17, _RUNTIME: 1}
_IR_VERSION = 8
# Without VNNI, x86 sums two products in 16 bits, which larger weights can overflow.
_LARGEST_WEIGHT = 63
_LARGEST_EMBEDDING = 127
_UNSEEN = -1e9


class Shape(Struct):
    """What a checkpoint's `config.json` says. A value that the graph does not implement is refused."""

    model_type: Literal["modernbert"]
    hidden_activation: Literal["gelu", "silu"]
    attention_bias: Literal[False]
    mlp_bias: Literal[False]
    norm_bias: Literal[False]
    norm_eps: float
    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    global_attn_every_n_layers: int
    global_rope_theta: float
    local_rope_theta: float
    local_attention: int


def _quantised(matrix: NDArray[Any], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return the matrix as small integers, and the scale of each row."""
    scales = np.maximum(np.abs(matrix).max(axis=1).astype(np.float32), 1e-12) / largest
    scaled = matrix / scales[:, None]
    return scaled.round(out=scaled).astype(np.int8), scales


class Encoder:
    """The graph for one text of up to `most_tokens` tokens. Its output is the first token's vector."""

    def __init__(self, shape: Shape, tensor: Callable[[str], NDArray[Any]], most_tokens: int) -> None:
        """`tensor` reads one from the checkpoint, by name."""
        self._shape, self._tensor = shape, tensor
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._places = np.arange(most_tokens)
        self._length = self._node("Shape", "input_ids", start=1)
        state = self._norm(self._embeddings(), "embeddings.norm")
        for layer in range(shape.num_hidden_layers):
            state = self._node("Add", state, self._attention(state, layer))
            state = self._node("Add", state, self._feed_forward(state, layer))
        self._output = self._norm(self._node("Slice", state, [0], [1], [1]), "final_norm")

    def subtract(self, vector: NDArray[np.float32]) -> None:
        self._output = self._node("Sub", self._output, vector)

    def serialised(self) -> bytes:
        ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"])
        output = helper.make_tensor_value_info(self._output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "encoder", [ids], [output], self._constants)
        operator_sets = [helper.make_opsetid(*each) for each in _OPERATOR_SETS.items()]
        return bytes(
            helper.make_model(graph, opset_imports=operator_sets, ir_version=_IR_VERSION).SerializeToString()
        )

    def _embeddings(self) -> Value:
        table, scales = _quantised(self._tensor("embeddings.tok_embeddings.weight"), _LARGEST_EMBEDDING)
        rows = self._node("Cast", self._node("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        return self._node("Mul", rows, self._node("Gather", scales[:, None], "input_ids"))

    def _attention(self, state: Value, layer: int) -> Value:
        shape, name = self._shape, f"layers.{layer}.attn"
        is_local = layer % shape.global_attn_every_n_layers != 0
        theta = shape.local_rope_theta if is_local else shape.global_rope_theta
        normed = self._norm(state, f"{name}_norm") if layer else state
        queries, keys, values = (
            self._linear(normed, part) for part in np.split(self._tensor(f"{name}.Wqkv.weight"), 3)
        )
        mixed = self._node(
            "MultiHeadAttention",
            *(self._rotated(queries, theta), self._rotated(keys, theta), values),
            *(("", "", self._window()) if is_local else ()),
            num_heads=shape.num_attention_heads,
            domain=_RUNTIME,
        )
        return self._linear(mixed, self._tensor(f"{name}.Wo.weight"))

    def _rotated(self, state: Value, theta: float) -> Value:
        """Turn each pair of a head's dimensions by an angle that grows with the token's place."""
        pairs = self._shape.hidden_size // self._shape.num_attention_heads // 2
        angles = np.outer(self._places, theta ** -(np.arange(pairs) / pairs)).astype(np.float32)
        return self._node("RotaryEmbedding", state, [0], np.cos(angles), np.sin(angles), domain=_RUNTIME)

    def _window(self) -> Value:
        """Return the bias that lets a token attend to its neighbours alone."""
        is_near = abs(self._places[:, None] - self._places) <= self._shape.local_attention // 2
        bias = np.where(is_near, 0, _UNSEEN).astype(np.float32)[None, None]
        return self._node("Slice", bias, [0, 0], self._node("Tile", self._length, [2]), [2, 3])

    def _feed_forward(self, state: Value, layer: int) -> Value:
        name = f"layers.{layer}.mlp"
        normed = self._norm(state, f"{name}_norm")
        inputs, gates = (
            self._linear(normed, part) for part in np.split(self._tensor(f"{name}.Wi.weight"), 2)
        )
        gated = self._node("Mul", self._activated(inputs), gates)
        return self._linear(gated, self._tensor(f"{name}.Wo.weight"))

    def _activated(self, state: Value) -> Value:
        if self._shape.hidden_activation == "silu":
            return self._node("Mul", state, self._node("Sigmoid", state))
        return self._node("Gelu", state, domain=_RUNTIME)

    def _linear(self, state: Value, matrix: NDArray[Any]) -> Value:
        integers, scales = _quantised(matrix, _LARGEST_WEIGHT)
        return self._node("DynamicQuantizeMatMul", state, integers.T, scales, domain=_RUNTIME)

    def _norm(self, state: Value, name: str) -> Value:
        scales = self._tensor(f"{name}.weight").astype(np.float32)
        return self._node("LayerNormalization", state, scales, epsilon=self._shape.norm_eps)

    def _node(self, operator: str, *inputs: Value | ArrayLike, **attributes: Any) -> Value:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: ArrayLike) -> Value:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

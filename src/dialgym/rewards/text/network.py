"""A BERT's first layers as an ONNX graph, built from its weights, so that torch is not needed.

Products are in 8-bit integers. Each token is scaled by its own largest value, and sentences of one
length run together with no padding. So a sentence's vector does not depend on its batch.
"""

from collections.abc import Mapping

import numpy as np
import onnx
import onnxruntime

from dialgym.arrays import Array, Floats, Ints

# Weights keep to 7 bits, since processors without VNNI would overflow on more.
_LARGEST_WEIGHT, _LARGEST_INPUT = 63, 127

_GRAPH = """
<ir_version: 9, opset_import: ["": 18, "com.microsoft": 1]>
bert (float[B, T, {width}] tokens, float[T, {width}] places) => (float[B, T, {width}] {output})
{{ {nodes} }}
"""
_LINEAR = """
{y}_size = Abs({x})
{y}_most = ReduceMax({y}_size, last_axis)
{y}_unit = Div({x}, {y}_most)
{y}_bytes = QuantizeLinear({y}_unit, step, zero)
{y}_product = com.microsoft.MatMulIntegerToFloat({y}_bytes, {y}_weights, step, {y}_scales, zero)
{y}_scaled = Mul({y}_product, {y}_most)
{y} = Add({y}_scaled, {y}_bias)
"""
_NORM = """
{y}_sum = Add({x}, {skipped})
{y} = LayerNormalization<epsilon={epsilon:e}>({y}_sum, {y}_gain, {y}_bias)
"""
_ATTENTION = """
{y}_q, {y}_k, {y}_v = Split<axis=2, num_outputs=3>({x})
{y} = com.microsoft.MultiHeadAttention<num_heads={heads}>({y}_q, {y}_k, {y}_v)
"""


class Network:
    """Maps tokens to the mean of their states after so many layers (Devlin et al., 2019).

    Args:
        weights: By their names in a `BertModel` of the transformers library.
    """

    def __init__(
        self, weights: Mapping[str, Array], layers: int, heads: int, epsilon: float
    ) -> None:
        self._tokens = weights["embeddings.word_embeddings.weight"]
        self._places = weights["embeddings.position_embeddings.weight"].astype(np.float32)
        self._places += weights["embeddings.token_type_embeddings.weight"][0]
        graph = _Graph(weights, epsilon)
        state = graph.norm("tokens", "places", "embeddings.LayerNorm")
        for layer in range(layers):
            state = graph.layer(state, f"encoder.layer.{layer}", heads)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Batches are small: threads gain more with one each.
        self._session = onnxruntime.InferenceSession(
            graph.serialised(state, self._tokens.shape[1]),
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # Its fused kernel is five times slower.
        )

    def __call__(self, tokens: Ints) -> Floats:
        """[sentences, width] from [sentences, length]."""
        inputs = {
            "tokens": self._tokens[tokens].astype(np.float32, copy=False),
            "places": self._places[: tokens.shape[1]],
        }
        return np.asarray(self._session.run(None, inputs)[0].mean(axis=1))


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, weights: Mapping[str, Array], epsilon: float) -> None:
        self._weights, self._epsilon, self._nodes = weights, epsilon, list[str]()
        self._constants: dict[str, Array] = {
            "last_axis": np.array([-1], np.int64),
            "step": np.array(1 / _LARGEST_INPUT, np.float32),
            "zero": np.array(128, np.uint8),
        }

    def layer(self, x: str, name: str, heads: int) -> str:
        parts = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        attended = self._add(_ATTENTION, x=self._linear(x, *parts), heads=heads)
        mixed = self._linear(attended, f"{name}.attention.output.dense")
        x = self.norm(mixed, x, f"{name}.attention.output.LayerNorm")
        widened = self._linear(x, f"{name}.intermediate.dense")
        bent = self._add("{y} = com.microsoft.Gelu({x})", x=widened)
        return self.norm(self._linear(bent, f"{name}.output.dense"), x, f"{name}.output.LayerNorm")

    def norm(self, x: str, skipped: str, name: str) -> str:
        y = self._add(_NORM, x=x, skipped=skipped, epsilon=self._epsilon)
        self._constants[f"{y}_gain"] = self._joined("weight", name)
        self._constants[f"{y}_bias"] = self._joined("bias", name)
        return y

    def serialised(self, output: str, width: int) -> bytes:
        text = _GRAPH.format(width=width, output=output, nodes="\n".join(self._nodes))
        model = onnx.parser.parse_model(text)
        for name, constant in self._constants.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(constant, name))
        return bytes(model.SerializeToString())

    def _linear(self, x: str, *names: str) -> str:
        y, matrix = self._add(_LINEAR, x=x), self._joined("weight", *names).T
        scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        self._constants[f"{y}_weights"] = np.round(matrix / scales).astype(np.int8)
        self._constants[f"{y}_scales"] = scales
        self._constants[f"{y}_bias"] = self._joined("bias", *names)
        return y

    def _joined(self, part: str, *names: str) -> Floats:
        return np.concatenate([self._weights[f"{name}.{part}"] for name in names], dtype=np.float32)

    def _add(self, nodes: str, **names: object) -> str:
        y = f"node{len(self._nodes)}"
        self._nodes.append(nodes.format(y=y, **names))
        return y

"""A network to an ONNX file and back."""

import sys
from pathlib import Path

import onnx
import torch
from torch import nn


def export(network: nn.Module, input_shape: tuple[int, int, int], path: Path) -> None:
    """Weights keep their names and their batch normalisation, so that training can go on from the file."""
    torch.onnx.export(
        network.eval(),
        (torch.zeros(1, *input_shape),),
        path,
        input_names=["image"],
        dynamic_axes={"image": {0: "batch", 2: "height", 3: "width"}},
        dynamo=False,
        do_constant_folding=False,
    )


def load_weights(network: nn.Module, path: Path) -> None:
    graph = onnx.load(path).graph
    weights = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
    # The exporter stores equal weights once, and names the others by an Identity.
    twins = [node for node in graph.node if node.op_type == "Identity" and node.input[0] in weights]
    weights |= {node.output[0]: weights[node.input[0]] for node in twins}
    missing = network.load_state_dict(weights, strict=False).missing_keys
    if lacking := [name for name in missing if "num_batches" not in name]:
        sys.exit(f"{path} cannot start this network: it has no weights called {lacking[0]}")

"""Runs a PyTorch network in ONNX Runtime."""

from typing import Any

import torch

from runtimes.session import INPUT, OUTPUT


def onnx_session(network: torch.nn.Module, example: torch.Tensor, threads: int) -> Any:
    """Exports for the shape of `example`. Fixed shapes let the runtime fold and plan the most."""
    # Only now, when importing `runtimes` has turned its telemetry off.
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    exported = torch.onnx.export(network, (example,), input_names=[INPUT], output_names=[OUTPUT], verbose=False)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(exported.model_proto.SerializeToString(), options, ["CPUExecutionProvider"])

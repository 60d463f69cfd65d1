"""The inference engines that the `photos` case runs beside Reverie, each at its fastest.

Each function gives another, from [images, 224, 224, 3] bytes to probabilities.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

Predict = Callable[[Any], Any]


def openvino(network: torch.nn.Module, sample: Any, int8: bool) -> Predict:
    """With its throughput hint, and an image for each request. It takes bf16 where it can."""
    import nncf
    import openvino as ov

    def laid_out(image: Any) -> Any:
        return image[None].transpose(0, 3, 1, 2)

    example = torch.from_numpy(laid_out(sample[0]))
    model = ov.convert_model(network, example_input=example, input=list(example.shape))
    if int8:
        data = nncf.Dataset(sample, laid_out)
        model = nncf.quantize(
            model, data, model_type=nncf.ModelType.TRANSFORMER, subset_size=len(sample)
        )
    queue = ov.AsyncInferQueue(ov.compile_model(model, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"}))
    answers = {}

    def keep(request: Any, index: int) -> None:
        answers[index] = request.get_output_tensor().data.copy()

    def predict(images: Any) -> Any:
        for index, image in enumerate(images):
            queue.start_async(laid_out(image), index)
        queue.wait_all()
        return np.concatenate([answers[index] for index in range(len(images))])

    queue.set_callback(keep)
    return predict


def onnx_runtime(path: Path, int8: bool) -> Predict:
    """On Reverie's export. It has no bf16 products on x86."""
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    if int8:
        quantize_dynamic(
            path,
            path := path.with_name("int8.onnx"),
            op_types_to_quantize=["MatMul"],
            per_channel=True,
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, options)
    return lambda images: session.run(["probabilities"], {"images": images})[0]

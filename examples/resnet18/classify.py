"""Load timm's ResNet-18 from the Hugging Face hub into an nn.Layer, and classify an image eagerly and compiled.

    pip install ".[examples]"
    python examples/resnet18/classify.py [IMAGE]

The weights are `timm/resnet18.a1_in1k` (Apache-2.0), and the class names come from `microsoft/resnet-50`. The default
image is the flower that ships with scikit-learn (by vultilion on Flickr, CC BY 2.0).
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from safetensors.numpy import load_file
from sklearn.datasets import load_sample_image

import oarlock

oarlock.install_as_paddle()

import paddle
from resnet import ResNet18

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def pretrained() -> ResNet18:
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    # Paddle names the running statistics differently, and keeps a linear layer's weight transposed.
    state = {
        name.replace("running_mean", "_mean").replace("running_var", "_variance"): array
        for name, array in weights.items()
        if not name.endswith("num_batches_tracked")
    }
    model = ResNet18()
    missing, unexpected = model.set_state_dict(state | {"fc.weight": state["fc.weight"].T})
    if missing or unexpected:
        sys.exit(f"the checkpoint does not fit: it lacks {missing} and has {unexpected}")
    model.eval()
    return model


def as_batch(image: Image.Image) -> paddle.Tensor:
    pixels = np.asarray(ImageOps.fit(image.convert("RGB"), (224, 224))) / 255
    return paddle.to_tensor(((pixels - MEAN) / DEVIATION).transpose(2, 0, 1)[None], "float32")


def main() -> None:
    batch = as_batch(Image.open(sys.argv[1]) if sys.argv[1:] else Image.fromarray(load_sample_image("flower.jpg")))
    classes = json.loads(Path(hf_hub_download("microsoft/resnet-50", "config.json")).read_bytes())["id2label"]
    model = pretrained()
    with paddle.no_grad():
        for mode, forward in (("eager", model.forward), ("compiled", paddle.jit.to_static(model.forward))):
            forward(batch)  # The first call compiles.
            started = time.perf_counter()
            probabilities = paddle.nn.functional.softmax(forward(batch))[0]
            milliseconds = (time.perf_counter() - started) * 1e3
            best = int(probabilities.argmax())
            print(
                f"{mode:8}  {classes[str(best)]} (probability {float(probabilities[best]):.3f}), {milliseconds:.0f} ms"
            )


if __name__ == "__main__":
    main()

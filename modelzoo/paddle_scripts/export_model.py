"""Export a model with seeded weights and dynamic sizes: export_model.py ARCHITECTURE FOLDER."""

import sys
from pathlib import Path

import paddle
from paddle import nn
from paddle.static import InputSpec

BATCH_NORMS = (nn.BatchNorm, nn.BatchNorm1D, nn.BatchNorm2D)
# Paddle cannot export these for images of any size, or paddle2onnx cannot convert that.
NEED_FIXED_IMAGES = ("shufflenet", "googlenet", "vgg")


class Encoder(nn.Layer):
    """A text encoder of MiniLM-L6's size."""

    def __init__(self) -> None:
        super().__init__()
        # The default initialiser's tiny embeddings would make the first layer's attention uniform.
        self.embedding = nn.Embedding(30522, 384, weight_attr=nn.initializer.Normal())
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(384, 12, 1536, 0.0, "gelu"), 6)

    def forward(self, x: paddle.Tensor) -> paddle.Tensor:
        return self.encoder(self.embedding(x))


def vary_scales_and_biases(model: nn.Layer) -> None:
    """They start as all ones and all zeros, which would hide an engine that dropped them."""
    for parameter in model.parameters():
        if parameter.ndim == 1 and not parameter.stop_gradient:
            parameter.set_value(parameter + paddle.uniform(parameter.shape, min=-0.1, max=0.1))


def calibrate_batch_norms(model: nn.Layer) -> None:
    """Adopt one batch's statistics. With untrained ones activations vanish, and errors with them."""
    for layer in model.sublayers():
        if isinstance(layer, BATCH_NORMS):
            layer._momentum = 0.0
    model.train()
    with paddle.no_grad():
        model(paddle.randn([4, 3, 224, 224]))


def main(architecture: str, folder: Path) -> None:
    paddle.seed(0)
    if architecture == "encoder":
        model, spec = Encoder(), InputSpec([None, None], "int64", "x")
        vary_scales_and_biases(model)
    else:
        model = getattr(paddle.vision.models, architecture)()
        side = 224 if architecture.startswith(NEED_FIXED_IMAGES) else None
        spec = InputSpec([None, 3, side, side], "float32", "x")
        vary_scales_and_biases(model)
        calibrate_batch_norms(model)
    model.eval()
    paddle.jit.save(paddle.jit.to_static(model, [spec], full_graph=True), str(folder / "inference"))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))

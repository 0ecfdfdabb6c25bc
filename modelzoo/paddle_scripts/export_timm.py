"""Export a ResNet with timm's weights: export_timm.py ARCHITECTURE CHECKPOINT FOLDER."""

import sys
from pathlib import Path

import paddle
from paddle.static import InputSpec
from safetensors.numpy import load_file


def main(architecture: str, checkpoint: str, folder: Path) -> None:
    # Paddle names the running statistics differently, and keeps a linear layer's weight transposed.
    state = {
        name.replace("running_var", "_variance").replace("running", ""): x for name, x in load_file(checkpoint).items()
    }
    state["fc.weight"] = state["fc.weight"].T.copy()
    model = getattr(paddle.vision.models, architecture)()
    model.set_state_dict({name: state[name] for name in model.state_dict()})
    model.eval()
    spec = InputSpec([None, 3, None, None], "float32", "x")
    paddle.jit.save(paddle.jit.to_static(model, [spec], full_graph=True), str(folder / "inference"))


if __name__ == "__main__":
    main(*sys.argv[1:3], Path(sys.argv[3]))

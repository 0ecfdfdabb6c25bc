"""Run Paddle-Lite's `opt`: convert_to_lite.py GRAPH OUTPUT TARGET [SWITCH]. The result is OUTPUT.nb."""

import sys
from pathlib import Path

from paddlelite.lite import Opt


def convert(graph: Path, output: Path, target: str, switch: str = "") -> None:
    opt = Opt()
    opt.set_model_file(str(graph))
    opt.set_param_file(str(graph.with_suffix(".pdiparams")))
    if switch == "fp16":
        opt.enable_fp16()
    elif switch == "sparse":
        opt.set_sparse_model(True)
        opt.set_sparse_threshold(0.5)
    elif switch:
        opt.set_quant_model(True)
        opt.set_quant_type(switch)
    opt.set_valid_places(target)
    opt.set_model_type("naive_buffer")
    opt.set_optimize_out(str(output))
    opt.run()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])

"""Runs the tools of PaddleOCR's repository on one of its configurations, with a few generated pictures."""

import json
import random
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml
from PIL import Image, ImageDraw, ImageFont

from modelzoo.ocr_clients import PADDLEOCR_TOOLS
from modelzoo.ocr_pages import WORDS

PICTURES, BATCH, SIDE = 8, 4, 96
AUGMENTATIONS = {"RecAug", "RecConAug", "IaaAugment", "CopyPaste"}
FONT = ImageFont.load_default(20)


def write_lines(folder):
    for number, word in enumerate(WORDS[:PICTURES]):
        line = Image.new("RGB", (int(FONT.getlength(word)) + 8, 32), "white")
        ImageDraw.Draw(line).text((4, 4), word, "black", FONT)
        line.save(folder / f"{number}.png")
        yield f"{number}.png\t{word}\n"


def write_pages(folder):
    for number in range(PICTURES):
        draw, page, boxes = random.Random(number), Image.new("RGB", (SIDE, SIDE), "white"), []
        for top in (8, 52):
            word, left = draw.choice(WORDS), draw.randint(2, 8)
            right, bottom = min(left + int(FONT.getlength(word)), SIDE - 1), top + 26
            ImageDraw.Draw(page).text((left, top), word, "black", FONT)
            boxes.append(
                {"transcription": word, "points": [[left, top], [right, top], [right, bottom], [left, bottom]]}
            )
        page.save(folder / f"{number}.png")
        yield f"{number}.png\t{json.dumps(boxes)}\n"


def small_configuration(source, folder, augment):
    """Without `augment`, an epoch's batches are the same in every run."""
    settings = yaml.safe_load(source.read_text("utf-8"))
    is_detector = settings["Architecture"]["model_type"] == "det"
    (labels := folder / "labels.txt").write_text("".join((write_pages if is_detector else write_lines)(folder)))
    # The pretrained model would be downloaded.
    settings["Global"] |= {"use_gpu": False, "pretrained_model": None, "epoch_num": 2, "save_epoch_step": 1}
    settings["Global"] |= {"print_batch_step": 1, "log_smooth_window": 1, "eval_batch_step": [0, 4]}
    if settings["Global"].get("character_dict_path"):
        settings["Global"]["character_dict_path"] = "ppocr/utils/en_dict.txt"
    for model in settings["Architecture"].get("Models", {}).values():
        model["pretrained"] = None
    if "warmup_epoch" in settings["Optimizer"]["lr"]:
        settings["Optimizer"]["lr"]["warmup_epoch"] = 1
    for part in (settings["Train"], settings["Eval"]):
        data, loader = part["dataset"], part["loader"]
        data |= {"data_dir": str(folder), "label_file_list": [str(labels)], "ratio_list": [1.0]}
        data["name"] = data["name"].replace("LMDB", "Simple")
        loader |= {"num_workers": 2, "batch_size_per_card": min(BATCH, loader["batch_size_per_card"])}
        loader["shuffle"] &= augment
        if "sampler" in part:
            part["sampler"] |= {"first_bs": BATCH, "fix_bs": True, "scales": [[SIDE, 32], [SIDE, 48]]}
        data["transforms"] = [step for step in data["transforms"] if augment or AUGMENTATIONS.isdisjoint(step)]
        for step in data["transforms"]:
            if "EastRandomCropData" in step:
                step["EastRandomCropData"] |= {"size": [SIDE, SIDE]} | ({} if augment else {"max_tries": 0})
            if "DetResizeForTest" in step:
                step["DetResizeForTest"] = {"image_shape": [SIDE, SIDE]}
    (path := folder / "settings.yml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return path


@dataclass
class Tools:
    """On "oarlock" or "paddle", each of which writes to a folder of that name beside the configuration."""

    checkout: Path
    configuration: Path
    side: str
    is_repeatable: bool = False

    @property
    def output(self):
        return self.configuration.with_name(self.side)

    def train(self, **settings):
        """The loss at each step."""
        log = self._run("train", save_model_dir=self.output, **settings)
        return [float(loss) for loss in re.findall(r"global_step: .*? loss: ([^,]+),", log)]

    def evaluate(self, checkpoint):
        report = self._run("eval", checkpoints=checkpoint).partition("metric eval")[2]
        return {name: float(value) for name, value in re.findall(r"INFO: (\w+):(\S+)", report) if name != "fps"}

    def export(self, checkpoint):
        self._run("export_model", checkpoints=checkpoint, save_inference_dir=self.output / "exported")
        return self.output / "exported" / "inference"

    def _run(self, tool, **settings):
        if self.side == "oarlock":
            python, way_in = PADDLEOCR_TOOLS.without_paddle(), ["-m", "oarlock", "python"]
        else:
            python, way_in = PADDLEOCR_TOOLS.with_real_paddle(self.configuration.parent), []
        if tool == "train" and self.is_repeatable:
            way_in.append(Path(__file__).with_name("repeatably.py"))
        command = [python.path, *way_in, f"tools/{tool}.py", "-c", self.configuration, "-o"]
        command += [f"Global.{name}={value}" for name, value in settings.items()]
        variables = python.variables() | {"OMP_NUM_THREADS": "1"}
        done = subprocess.run(command, cwd=self.checkout, env=variables, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stdout[-1000:] + done.stderr[-4000:]
        return done.stdout

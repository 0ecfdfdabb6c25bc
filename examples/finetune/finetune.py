"""Teaches PP-OCRv6 small's recogniser a font, exports it, and reads lines with paddleocr before and after."""

import argparse
import itertools
import shutil
import time
from pathlib import Path

import oarlock

oarlock.install_as_paddle()

import numpy as np
import paddle
import yaml
from lines import HEIGHT, as_input, render
from paddleocr import TextRecognition
from paddlex.inference.models.text_recognition.modeling import PPOCRV6SmallRec

LONGEST_LABEL = 25
TRAINING, TESTING = range(2)


class Lines(paddle.io.IterableDataset):
    """An endless supply, without the texts that are kept for the test."""

    def __init__(self, font: Path, characters: list[str], held_out: set[str]) -> None:
        self.font, self.held_out = font, held_out
        # Class 0 is CTC's blank, and the last is the space.
        self.classes = {character: number for number, character in enumerate([*characters, " "], 1)}

    def __iter__(self):
        for number in itertools.count():
            line, text = render(self.font, (TRAINING, number))
            if text not in self.held_out:
                label = np.zeros(LONGEST_LABEL, np.int32)
                label[: len(text)] = [self.classes[character] for character in text]
                yield as_input(line), label, np.int64(len(text))


def train(net: PPOCRV6SmallRec, lines: Lines, steps: int, batch_size: int, learning_rate: float) -> None:
    # The head's own `forward` ends in a softmax, and CTC takes the scores before it.
    scorer = paddle.nn.Sequential(net.model, net.head.encoder, net.head.head)
    scorer.train()
    paddle.jit.to_static(scorer)
    schedule = paddle.optimizer.lr.CosineAnnealingDecay(learning_rate, steps)
    optimizer = paddle.optimizer.Adam(schedule, parameters=scorer.parameters(), weight_decay=3e-5)
    loader = paddle.io.DataLoader(lines, batch_size=batch_size, num_workers=1)
    started = time.perf_counter()
    for step, (pictures, labels, lengths) in enumerate(itertools.islice(loader, steps), 1):
        scores = scorer(pictures).transpose([1, 0, 2])
        frames = paddle.full([batch_size], len(scores), "int64")
        loss = paddle.nn.functional.ctc_loss(scores, labels, frames, lengths, reduction="none").mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        schedule.step()
        if step % 10 == 0 or step == steps:
            print(f"step {step} of {steps}: loss {float(loss):.2f}, {time.perf_counter() - started:.0f} s", flush=True)


def export(net: PPOCRV6SmallRec, settings: Path, folder: Path) -> Path:
    spec = paddle.static.InputSpec([None, 3, HEIGHT, None], "float32", "x")
    paddle.jit.save(paddle.nn.Sequential(net.model, net.head), str(folder / "inference"), [spec])
    shutil.copyfile(settings, folder / settings.name)
    return folder


def report(title: str, model: Path, tests: dict[str, str]) -> None:
    reader = TextRecognition(model_name="PP-OCRv6_small_rec", model_dir=str(model))
    read = [result["rec_text"] for result in reader.predict(list(tests), batch_size=8)]
    wrong = [(text, truth) for text, truth in zip(read, tests.values(), strict=True) if text != truth]
    right = len(tests) - len(wrong)
    print(f"{title}: {right} of {len(tests)} unseen lines are read exactly ({right / len(tests):.1%})", flush=True)
    for text, truth in wrong[:3]:
        print(f"    {truth!r} is read as {text!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a folder with model.safetensors, config.json and inference.yml")
    parser.add_argument("--font", type=Path, required=True, help="a TrueType or OpenType file")
    parser.add_argument("--output", type=Path, default=Path("finetuned"), help="gets the lines and both exports")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--learning-rate", type=float, default=2e-4)
    parser.add_argument("--test-lines", type=int, default=200)
    options = parser.parse_args()
    settings = options.model / "inference.yml"
    for file in (options.model / "model.safetensors", settings, options.font):
        if not file.is_file():
            parser.error(f"there is no file {file}")
    if min(options.steps, options.batch_size, options.test_lines) < 1:
        parser.error("--steps, --batch-size and --test-lines must be at least 1")

    (options.output / "lines").mkdir(parents=True, exist_ok=True)
    tests = {}
    for number in range(options.test_lines):
        file = str(options.output / "lines" / f"{number}.png")
        line, tests[file] = render(options.font, (TESTING, number))
        line.save(file)
    characters = yaml.safe_load(settings.read_text("utf-8"))["PostProcess"]["character_dict"]
    net = PPOCRV6SmallRec.from_pretrained(options.model, use_safetensors=True, convert_from_hf=True, dtype="float32")

    report("before", export(net, settings, options.output / "before"), tests)
    lines = Lines(options.font, characters, set(tests.values()))
    train(net, lines, options.steps, options.batch_size, options.learning_rate)
    report("after", export(net, settings, options.output / "after"), tests)
    print(f"The new model is in {options.output / 'after'}")


if __name__ == "__main__":
    main()

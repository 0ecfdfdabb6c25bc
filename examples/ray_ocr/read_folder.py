"""Reads the text of every image in a folder on Ray Data, and prints a line of JSON for each as it is done."""

import argparse
import json
import os
import sys
from pathlib import Path

from local_ray import local_ray, ray
from PIL import Image, ImageOps

SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")


class Reader:
    """Ray makes one in each actor, and again in the actor that replaces a dead one."""

    def __init__(self):
        import oarlock

        oarlock.install_as_paddle()
        from rapidocr_paddle import RapidOCR

        self.ocr = RapidOCR(cpu_math_library_num_threads=1)

    def __call__(self, row):
        page = {"file": os.fsdecode(row["path"]), "actor": os.getpid()}
        try:
            with Image.open(page["file"]) as image:
                found, _ = self.ocr(ImageOps.exif_transpose(image).convert("RGB"))
            page["lines"] = [text for _, text, _ in found or ()]
        except Exception as error:  # Left to Ray, it would end the whole job.
            page["error"] = f"{type(error).__name__}: {error}"
        return {"json": json.dumps(page)}


def read_pages(files, actors):
    ray.data.DataContext.get_current().enable_progress_bars = False
    # Arrow's strings cannot hold every file name. A page is a task of its own, so a dead actor wastes little.
    paths = ray.data.from_items([{"path": os.fsencode(file)} for file in files], override_num_blocks=len(files))
    # By default, Ray Data restarts a dead actor and runs its unfinished tasks again, without limit.
    pages = paths.map(Reader, compute=ray.data.ActorPoolStrategy(size=actors))
    return (json.loads(row["json"]) for row in pages.iter_rows())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--actors", type=int, default=2, help="Each takes one core.")
    options = parser.parse_args()
    files = sorted(file for file in options.folder.absolute().rglob("*") if file.suffix.lower() in SUFFIXES)
    if not files:
        parser.error(f"there are no images in {options.folder}")
    if options.actors < 1:
        parser.error("--actors must be at least 1")

    # Ray reports a dead actor on standard output, which must hold only the pages.
    results, failures = os.fdopen(os.dup(1), "w"), []
    os.dup2(2, 1)
    with local_ray(options.actors):
        for page in read_pages(files, options.actors):
            print(json.dumps(page), file=results, flush=True)
            if "error" in page:
                failures.append(f"cannot read {page['file']}: {page['error']}")
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    main()

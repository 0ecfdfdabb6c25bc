"""The release of Paddle whose behaviour Oarlock follows, described as a build for the CPU."""

full_version = "3.3.1"
major, minor, patch = full_version.split(".")
rc = "0"
# Paddle spells an absent library as this string.
cuda_version = cudnn_version = "False"


def cuda() -> str:
    return cuda_version


def cudnn() -> str:
    return cudnn_version


def show() -> None:
    facts = {"full_version": full_version, "major": major, "minor": minor, "patch": patch, "rc": rc}
    for title, fact in (facts | {"cuda": cuda_version, "cudnn": cudnn_version}).items():
        print(f"{title}: {fact}")

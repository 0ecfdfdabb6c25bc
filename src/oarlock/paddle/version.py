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

"""There is one execution provider, the CPU's. Any other is treated as ONNX Runtime treats one that its build lacks."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

CPU = "CPUExecutionProvider"

Providers = Sequence[str | tuple[str, Mapping[Any, Any]]]
ProviderOptions = Sequence[Mapping[Any, Any]]


def get_available_providers() -> list[str]:
    return [CPU]


def get_all_providers() -> list[str]:
    return [CPU]


def get_device() -> str:
    return "CPU"


def check_providers(providers: Providers | None, options: ProviderOptions | None) -> None:
    """The CPU's provider has no options, and takes over from those that are missing."""
    if providers is None:
        return
    providers = [providers] if isinstance(providers, str) else providers
    if not isinstance(providers, Sequence):
        raise ValueError("'providers' must be a list of names, or of pairs of a name and a dict")
    if options is not None and len(options) != len(providers):
        raise ValueError("'providers' and 'provider_options' must be equally long")
    for provider in providers:
        if (name := provider[0] if isinstance(provider, tuple) else provider) != CPU:
            # Programs filter this warning by ONNX Runtime's first words.
            warnings.warn(f"Specified provider {name!r} is not in available provider names; using {CPU}", stacklevel=3)

"""Datasets, networks, operators and transforms for images. Each submodule is imported on first use."""

from oarlock.paddle.core.missing_names import explain_absences, offer_on_first_use

__all__ = ["get_image_backend", "image_load", "set_image_backend"]

offer_on_first_use(__name__, image=__all__, datasets=(), transforms=(), models=())
explain_absences()

"""Operators and transforms for images. Each submodule is imported on first use."""

from oarlock.paddle.core.absences import explain_absences

explain_absences()

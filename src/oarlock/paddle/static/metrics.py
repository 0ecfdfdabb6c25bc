"""The metrics that Paddle offers for programs too."""

from oarlock.errors import OperandError
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.metric import accuracy
from oarlock.paddle.nn.functional.arguments import refuse, require_choice
from oarlock.paddle.tensor.creation import zeros

__all__ = ["accuracy", "auc"]


def auc(
    input: Tensor,
    label: Tensor,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    topk: int = 1,
    slide_steps: int = 1,
    ins_tag_weight: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The area for one batch, and its positives and negatives in each bin. The last column has the chances."""
    require_choice(curve, ("ROC",), "auc: curve")
    refuse("auc", topk=topk != 1 and topk, slide_steps=slide_steps != 1 and slide_steps, ins_tag_weight=ins_tag_weight)
    if input.ndim != 2:
        raise OperandError(f"auc: the chances have a row for each label, not the shape {input.shape}")
    bins, label = (input.detach()[:, -1] * num_thresholds).astype("int64"), label.flatten()
    positives, negatives = (
        zeros([num_thresholds + 1], "int64").index_add(bins, 0, is_counted.astype("int64"))
        for is_counted in (label > 0, label == 0)
    )
    above, below = positives.astype("float64"), negatives.astype("float64")
    area = (above * (below.cumsum() - below / 2)).sum() / (above.sum() * below.sum()).clip(min=1)
    return area, positives.unsqueeze(0), negatives.unsqueeze(0)

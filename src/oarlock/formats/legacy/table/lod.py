"""The legacy names of the operators on sequences whose rows lie end to end."""

from oarlock.formats.legacy.translation import Arguments, Translation

_PLAIN = "Input:input Input.lod:lengths Weight:weight Bias:bias H0:h0"
_FUSED = "X:input X.lod:lengths WeightX:weight_x WeightH:weight Bias:bias H0:h0"
_BYTES = " Scale_data:scale_data Shift_data:shift_data"
# The weights stay in floats, and `use_seq` chooses between two of Paddle's kernels.
_NOT_NEEDED = ("Scale_weights", "use_seq")
_FILTERED = "X:x X.lod:lengths Filter:filter"


def _fused(operator: str, renames: str, *results: str) -> Translation:
    return Translation(
        operator, renames + _BYTES, ("Hidden", *results), ignored=_NOT_NEEDED, heeded=("force_fp32_output",)
    )


def _padded_or_not(operator: str, renames: str, results: tuple[str, ...], padding_parameter: str) -> Translation:
    """PIR's operator takes padded sequences, and has their lengths in slots of their own."""

    def choose(arguments: Arguments) -> str | None:
        return None if padding_parameter in arguments else f"legacy_{operator}"

    return Translation(operator, renames, results, adjust=choose)


TRANSLATIONS: dict[str, Translation] = {
    "crf_decoding": Translation(
        "legacy_crf_decoding",
        "Emission:emission Emission.lod:lengths Transition:transition Label:label Length:length",
        ("ViterbiPath",),
    ),
    "edit_distance": _padded_or_not(
        "edit_distance",
        "Hyps:hyps Refs:refs HypsLength:hypslength RefsLength:refslength Hyps.lod:lengths Refs.lod:ref_lengths",
        ("SequenceNum", "Out"),
        "hypslength",
    ),
    "fusion_gru": _fused("legacy_gru", _FUSED),
    "fusion_lstm": _fused("legacy_lstm", _FUSED + " C0:c0", "Cell"),
    "gru": Translation("legacy_gru", _PLAIN, ("Hidden",)),
    "gru_unit": Translation(
        "legacy_gru_unit",
        "Input:input HiddenPrev:previous Weight:weight Bias:bias",
        ("Hidden", "Gate", "ResetHiddenPrev"),
    ),
    "im2sequence": Translation("legacy_im2sequence", fixed={"out_stride": [1, 1]}),
    "lstm": Translation("legacy_lstm", _PLAIN + " C0:c0", ("Hidden", "Cell")),
    "multi_gru": _fused("legacy_multi_gru", "X:x X.lod:lengths WeightX*:weight_x WeightH*:weight_h Bias*:bias"),
    "row_conv": Translation("legacy_row_conv", _FILTERED),
    "sequence_conv": Translation(
        "legacy_sequence_conv",
        _FILTERED + " contextLength:context_length contextStart:context_start",
        fixed={"paddingTrainable": False, "contextStride": 1},
    ),
    "sequence_pool": Translation("legacy_sequence_pool", "X:x X.lod:lengths"),
    "warpctc": _padded_or_not(
        "warpctc",
        "Logits:logits Label:label LogitsLength:logits_length LabelLength:labels_length"
        " Logits.lod:lengths Label.lod:label_lengths",
        ("Loss",),
        "logits_length",
    ),
}

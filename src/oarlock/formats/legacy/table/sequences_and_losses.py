"""The legacy names of the losses, and of the operators that decode sequences."""

from oarlock.formats.legacy.translation import Translation

_LABELLED = "X:input Label:label"

TRANSLATIONS = {
    "bce_loss": Translation("bce_loss", _LABELLED),
    "gather_tree": Translation("gather_tree", "Ids:ids Parents:parents"),
    "hierarchical_sigmoid": Translation("hsigmoid_loss", "X:x Label:label W:w Bias:bias PathTable:path PathCode:code"),
    "huber_loss": Translation("huber_loss", "X:input Y:label", ("Out", "Residual")),
    "identity_loss": Translation("identity_loss"),
    "kldiv_loss": Translation("kldiv_loss", "X:x Target:label", ("Loss",)),
    "log_loss": Translation("log_loss", "Predicted:input Labels:label", ("Loss",)),
    "nll_loss": Translation("nll_loss", f"{_LABELLED} Weight:weight", ("Out", "Total_weight")),
    "reverse": Translation("reverse"),
    "sigmoid_cross_entropy_with_logits": Translation(
        "sigmoid_cross_entropy_with_logits", "X:x Label:label pos_weight:pos_weight"
    ),
    "viterbi_decode": Translation(
        "viterbi_decode", "Input:potentials Transition:transition_params Length:lengths", ("Scores", "Path")
    ),
    "warprnnt": Translation(
        "warprnnt",
        "input:input label:label input_lengths:input_lengths label_lengths:label_lengths",
        ("loss",),
        ignored=("num_threads",),
    ),
}

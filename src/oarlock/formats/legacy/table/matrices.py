"""The legacy names of decompositions, linear systems, complex numbers, spectra and the gamma function."""

from oarlock.formats.legacy.translation import Arguments, Translation


def _fed_tolerance(arguments: Arguments) -> str | None:
    if "atol_tensor" not in arguments:
        return None
    arguments.pop("tol", None)
    return "matrix_rank_tol"


_PLAIN = (
    "angle as_complex as_real cholesky conj eigvals fft_c2c fft_c2r fft_r2c frame imag matrix_power overlap_add real"
)
_EIGEN = ("Eigenvalues", "Eigenvectors")

TRANSLATIONS: dict[str, Translation] = {
    **{name: Translation(name) for name in _PLAIN.split()},
    **{name: Translation(name, "X:x Y:y") for name in ("solve", "triangular_solve", "cholesky_solve")},
    **{name: Translation(name, results=_EIGEN) for name in ("eig", "eigh")},
    **{name: Translation(name) for name in ("digamma", "lgamma", "poisson")},
    **{name: Translation(name, "x:x", ("out",)) for name in ("gammaln", "polygamma")},
    **{name: Translation(name, "x:x y:y", ("out",)) for name in ("gammaincc", "nextafter")},
    "complex": Translation("complex", "X:real Y:imag"),
    "determinant": Translation("det", "Input:x"),
    "eigvalsh": Translation("eigvalsh", "X:x UPLO:uplo", _EIGEN),
    "inverse": Translation("inverse", "Input:x", ("Output",)),
    "lstsq": Translation("lstsq", "X:x Y:y", ("Solution", "Residuals", "Rank", "SingularValues")),
    "lu": Translation("lu", "X:x pivots:pivot", ("Out", "Pivots", "Infos")),
    "lu_unpack": Translation("lu_unpack", "X:x Pivots:y", ("Pmat", "L", "U")),
    "matrix_rank": Translation("matrix_rank", "X:x TolTensor:atol_tensor", adjust=_fed_tolerance),
    "multi_dot": Translation("multi_dot", "X*:x"),
    "qr": Translation("qr", results=("Q", "R")),
    "slogdeterminant": Translation("slogdet", "Input:x"),
    "stft": Translation("stft", "X:x Window:window"),
    "svd": Translation("svd", results=("U", "S", "VH")),
}

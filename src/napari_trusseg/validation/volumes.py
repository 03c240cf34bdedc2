"""How well predicted volumes agree with true ones, over a study."""

import numpy as np

from napari_trusseg.numerics.arrays import Array

_NORMAL_95 = 1.96  # deviations each way that hold 95% of a normal distribution


def volume_summary(predicted_ml: Array, true_ml: Array) -> dict[str, float | None]:
    """Return the bias and limits of Bland and Altman (1986), and the ICC. Some need two cases."""
    errors = predicted_ml - true_ml
    summary: dict[str, float | None] = dict.fromkeys(
        ("volume_bias_ml", "volume_lower_limit_ml", "volume_upper_limit_ml", "volume_icc")
    )
    if len(errors) >= 1:
        summary["volume_bias_ml"] = float(errors.mean())
    if len(errors) >= 2:
        reach = _NORMAL_95 * errors.std(ddof=1)
        summary["volume_lower_limit_ml"] = float(errors.mean() - reach)
        summary["volume_upper_limit_ml"] = float(errors.mean() + reach)
        summary["volume_icc"] = intraclass_correlation(np.column_stack([predicted_ml, true_ml]))
    return summary


def intraclass_correlation(ratings: Array) -> float | None:
    """Return ICC(2,1) of Shrout and Fleiss (1979) for `ratings` (case, rater).

    It measures absolute agreement, so a constant bias lowers it. Equal ratings of every case give
    None.
    """
    cases, raters = ratings.shape
    centred = ratings - ratings.mean()
    of_case = centred.mean(axis=1, keepdims=True)
    of_rater = centred.mean(axis=0, keepdims=True)

    between_cases = raters * (of_case**2).sum() / (cases - 1)
    between_raters = cases * (of_rater**2).sum() / (raters - 1)
    residual = ((centred - of_case - of_rater) ** 2).sum() / ((cases - 1) * (raters - 1))

    total = between_cases + (raters - 1) * residual + raters * (between_raters - residual) / cases
    return float((between_cases - residual) / total) if total > 0 else None

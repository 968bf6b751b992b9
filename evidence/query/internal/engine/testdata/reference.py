"""Computes with NumPy, SciPy and statsmodels what the SQL expressions of query/v1 should give."""

import json
import math
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special, stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

Answers = dict[str, Any]
Column = list[float | None]


def complete(*columns: Column) -> list[Any]:
    """The columns, without the rows in which one of them is NULL."""
    table = np.array(columns, dtype=float)
    return list(table[:, ~np.isnan(table).any(axis=0)])


def interval(name: str, arguments: str, ends: Any) -> Answers:
    return {f"{name}_low({arguments})": ends[0], f"{name}_high({arguments})": ends[1]}


def student(centre: float, error: float, freedom: int, level: float) -> Any:
    return centre + np.array([-1, 1]) * error * stats.t.ppf((1 + level) / 2, freedom)


def describe(x: Any) -> Answers:
    answers = {
        "avg(x)": np.mean(x),
        "total(x)": math.fsum(x),
        "median(x)": np.median(x),
        "stddev(x)": np.std(x, ddof=1),
        "stderr(x)": stats.sem(x),
        "geomean(x)": stats.gmean(x),
        "geomean(abs(x))": stats.gmean(abs(x)),
        "trimmed_mean(x)": stats.trim_mean(x, 0.15),
    }
    for q in 0, 0.05, 0.25, 0.9, 1:
        answers[f"quantile(x, {q})"] = np.quantile(x, q) if len(x) else math.nan
    for level, arguments in (0.95, "x"), (0.5, "x, 0.5"), (0.999, "x, 0.999"):
        answers |= interval("ci", arguments, student(np.mean(x), stats.sem(x), len(x) - 1, level))
    if len(x) > 1 and np.ptp(x) > 0:
        trimmed = stats.ttest_ind(x, np.zeros(len(x)), equal_var=False, trim=0.15)
        answers |= interval("trimmed", "x", trimmed.confidence_interval() if np.isfinite(trimmed.statistic) else [math.inf] * 2)
    return answers


def bootstrap(x: Any) -> Answers:
    n = len(x)
    expanded = 1 - 2 * stats.norm.sf(math.sqrt(n / (n - 1)) * stats.t.ppf(0.975, n - 1))
    answers: Answers = {}
    for name, statistic, level in ("mean", np.mean, expanded), ("geomean", stats.gmean, expanded), ("median", np.median, 0.95):
        result = stats.bootstrap([x], statistic, method="percentile", confidence_level=level, rng=1)
        answers |= interval("bootstrap", f"x, '{name}'", result.confidence_interval)
    return answers


def wilcoxon(x: Any, y: Any) -> Any:
    return stats.wilcoxon(x, y).pvalue if len(x) > 1 else 1 if len(x) else math.nan


def sample(columns: dict[str, Column]) -> Answers:
    answers = describe(*complete(columns["x"]))
    answers["wilcoxon_p(x, y)"] = wilcoxon(*complete(columns["x"], columns["y"]))

    x, first = complete(columns["x"], columns["a"])
    answers["mann_whitney_p(x, a)"] = stats.mannwhitneyu(x[first == 1], x[first == 0]).pvalue

    x, cluster = complete(columns["x"], columns["cluster"])
    answers["stderr(x, cluster)"] = math.nan
    if len(set(cluster)) > 1:
        answers["stderr(x, cluster)"] = OLS(x, np.ones(len(x))).fit(cov_type="cluster", cov_kwds={"groups": cluster.astype(int)}).bse[0]

    a, b = complete(columns["a"], columns["b"])
    answers["mcnemar_p(a, b)"] = mcnemar([[0, sum(a > b)], [sum(a < b), 0]], exact=True).pvalue if len(a) else math.nan

    (a,) = complete(columns["a"])
    for alpha, arguments in (0.05, "a"), (0.2, "a, 0.8"):
        answers |= interval("wilson", arguments, proportion_confint(sum(a), len(a), alpha, "wilson") if len(a) else [math.nan] * 2)
    for k in 1, 3, 10:
        fails = special.comb(len(a) - int(sum(a)), k, exact=True)
        answers[f"pass_at({k}, count(a), total(a))"] = 1 - fails / special.comb(len(a), k, exact=True) if k <= len(a) else math.nan
    return answers


def mathematics(x: Any, y: Any) -> dict[str, list[float | None]]:
    functions: dict[str, Callable[[Any], Any]] = {
        "exp": np.exp, "ln": np.log, "log": np.log10, "log2": np.log2, "sin": np.sin, "cos": np.cos, "tan": np.tan,
        "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh,
        "asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh,
    }
    results = {f"{name}(x)": function(x) for name, function in functions.items()}
    results |= {"pow(x, y)": np.power(x, y), "pow(x, round(y))": np.power(x, np.round(y)), "atan2(x, y)": np.arctan2(x, y)}
    results["log(y, x)"] = np.log(x) / np.log(y)
    return {name: [None if math.isnan(value) else float(np.clip(value, -1e308, 1e308)) for value in values] for name, values in results.items()}


def plain(answers: Answers) -> dict[str, float | None]:
    """NaN is NULL. An infinity marks what the library cannot answer."""
    return {name: None if math.isnan(value) else float(value) for name, value in answers.items() if not math.isinf(value)}


def main() -> None:
    warnings.simplefilter("ignore")
    request = json.load(sys.stdin)
    json.dump({
        "samples": [plain(sample(columns)) for columns in request["samples"]],
        "resampled": [plain(bootstrap(*complete(columns["x"]))) for columns in request["resampled"]],
        "mathematics": mathematics(*complete(request["arguments"]["x"], request["arguments"]["y"])),
    }, sys.stdout)


main()

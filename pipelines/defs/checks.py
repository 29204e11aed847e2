"""Asset checks. They warn and never block: the champion has checks of its own."""

import dagster as dg

from pipelines.promotion.champion import Verdict
from pipelines.workspace.cache import Stage
from w2v.data.kind import Kind

LEAST_COVERAGE = 0.8


def _check(name: str, passed: bool, description: str) -> dg.AssetCheckResult:
    severity = dg.AssetCheckSeverity.WARN
    return dg.AssetCheckResult(
        check_name=name, passed=passed, severity=severity, description=description
    )


def cleaning(kind: Kind, tokens: Stage) -> dg.AssetCheckResult:
    return _check("cleaning", *kind.check_reading(tokens.numbers))


def coverage(vocabulary: Stage) -> dg.AssetCheckResult:
    share = vocabulary.numbers.get("coverage", 1)
    text = f"The vocabulary covers {share:.1%} of the tokens."
    passed = share >= LEAST_COVERAGE
    return _check("coverage", passed, text if passed else f"{text} Add text, or lower `min_count`.")


def promotion(verdict: Verdict) -> dg.AssetCheckResult:
    return _check("promotion", not verdict.refused, verdict.text)

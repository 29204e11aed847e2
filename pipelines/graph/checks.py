"""Asset checks. They warn and never block: the champion has checks of its own."""

import dagster as dg

from pipelines.cache import Stage
from pipelines.champion import Verdict

LEAST_CHARACTERS_KEPT = 0.5
LEAST_COVERAGE = 0.8


def _check(name: str, passed: bool, description: str) -> dg.AssetCheckResult:
    severity = dg.AssetCheckSeverity.WARN
    return dg.AssetCheckResult(
        check_name=name, passed=passed, severity=severity, description=description
    )


def cleaning(tokens: Stage) -> dg.AssetCheckResult:
    facts = tokens.numbers
    if "events" in facts:
        lost = sum(count for name, count in facts.items() if name.startswith("rows_without"))
        text = (
            f"{lost:,} rows lack a session, an item or a time, and {facts['events']:,} were read."
        )
        return _check("cleaning", lost == 0, text)
    kept = facts.get("characters_kept", 1)
    text = f"Cleaning kept {kept:.0%} of the characters other than spaces."
    if repeats := facts.get("repeated_tokens_dropped"):
        text += f" Repeated lines with {repeats:,} tokens were dropped."
    return _check("cleaning", kept >= LEAST_CHARACTERS_KEPT, text)


def coverage(vocabulary: Stage) -> dg.AssetCheckResult:
    share = vocabulary.numbers.get("coverage", 1)
    text = f"The vocabulary covers {share:.1%} of the tokens."
    passed = share >= LEAST_COVERAGE
    return _check("coverage", passed, text if passed else f"{text} Add text, or lower `min_count`.")


def promotion(verdict: Verdict) -> dg.AssetCheckResult:
    return _check("promotion", not verdict.refused, verdict.text)

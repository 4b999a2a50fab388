"""The one table that a run prints."""

from report import figure, table, times
from rows import GROUPS

from gpu.contest import Outcome
from gpu.tests import Tally

# The targets.
MEMORY_SHARE_OF_COPY = 0.85
RATIOS = {
    ("matmul", "float32"): 0.85,
    ("matmul", "bfloat16"): 0.7,
    **{
        (kind, half): 0.9
        for kind in ("attention", "causal_attention")
        for half in ("float16", "bfloat16")
    },
}
FUSED_RATIO = 1.5

HEADING = ["row", "group", "compile", "texc", "PyTorch", "ratio", "of copy", "target", "verdict"]


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def line_of(outcome: Outcome) -> list[str]:
    row, texc_ms, pytorch_ms = outcome.row, outcome.texc_ms, outcome.pytorch_ms
    ratio = pytorch_ms / texc_ms if texc_ms and pytorch_ms else None
    target, reached, wanted = "-", None, 0.0
    if row.group == "memory":
        reached, wanted = outcome.share_of_copy, MEMORY_SHARE_OF_COPY
        target = f"{percent(wanted)} of copy"
    elif row.group == "fused" or (row.workload, row.dtype) in RATIOS:
        reached, wanted = ratio, RATIOS.get((row.workload, row.dtype), FUSED_RATIO)
        target = times(wanted)

    if not outcome.checked:
        verdict = "FAILED" if outcome.wrong else "not checked"
    elif reached is None:
        verdict = "agrees"
    else:
        verdict = "met" if reached >= wanted else "missed"
    figures = [figure(ms) for ms in (outcome.compile_ms, texc_ms, pytorch_ms)]
    shares = [times(ratio), percent(outcome.share_of_copy)]
    return [row.name, row.group, *figures, *shares, target, verdict]


def sentence_on(tally: Tally) -> str:
    counts = [f"{len(names)} {verdict}" for verdict, names in tally.tests.items() if names]
    return f"Of the {tally.subject}, {', '.join(counts) or 'none was chosen'}; see {tally.log}."


def markdown(setting: str, simulated: bool, tallies: list[Tally], outcomes: list[Outcome]) -> str:
    outcomes = sorted(outcomes, key=lambda outcome: GROUPS.index(outcome.row.group))
    lines = [line_of(outcome) for outcome in outcomes]
    verdicts = [line[-1] for line in lines]
    met, missed = verdicts.count("met"), verdicts.count("missed")
    agreeing = sum(outcome.checked for outcome in outcomes)
    summary = [f"{agreeing} of {len(outcomes)} rows agree with PyTorch."]
    if simulated:
        summary += ["This is a rehearsal on the simulator, at small sizes: no time is reported."]
    else:
        summary += [f"{met} of {met + missed} targets are met."]
        summary += ["Times are in ms, and a ratio is PyTorch's time over texc's."]
    summary += map(sentence_on, tallies)
    notes = [f"- {outcome.row.name}: {outcome.note}" for outcome in outcomes if outcome.note]
    notes += [f"- The test {name} failed." for tally in tallies for name in tally.tests["failed"]]
    parts = [f"{setting}.", table(HEADING, lines), "\n".join(summary), "\n".join(notes)]
    return "\n\n".join(part for part in parts if part)

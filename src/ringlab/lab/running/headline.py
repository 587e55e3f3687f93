"""The verdict of a run or of a sweep in a few lines, which claim only what was checked."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from typing import Literal, NamedTuple

from ringlab.util.text import counted

_MOST_NAMED = 12


class Doubt(StrEnum):
    """A reason why a verdict says less than it seems to."""

    NO_SUCCESS = "No operation succeeded"
    NO_SUCCESS_OF_GROUP = "No operation succeeded for"
    NO_FAULT = "No fault struck"
    NEVER_STRUCK = "Never struck"
    MAYBE_STRUCK = "May not have struck"
    UNEXPECTED = "Violated, with no expectation"
    UNJUDGED = "Could not be judged"
    UNCHECKED = "Not checked"


# These are usual: for example, `zombies` cannot be judged in a run that deletes nothing.
_MILD = (Doubt.UNJUDGED, Doubt.UNCHECKED)


class Caveat(NamedTuple):
    """A doubt, and the check, fault or group that it is about."""

    doubt: Doubt
    subject: str = ""


class Headline(NamedTuple):
    """A verdict, and the sentences that qualify it. With any warning, its tone is not `good`."""

    tone: Literal["good", "bad", "unsure"]
    title: str
    warnings: list[str]
    notes: list[str]

    def __str__(self) -> str:
        return " ".join([f"{self.title}.", *self.warnings, *self.notes])


def headline_of(
    unmet: str, expects: bool, verdicts: Collection[tuple[str, str]], caveats: Sequence[Sequence[Caveat]]
) -> Headline:
    """`unmet` says what was not as expected, if anything.

    `verdicts` pairs checks with the verdicts that they gave, and `caveats` has a list for each run.
    """
    counts = Counter(caveat for each in caveats for caveat in dict.fromkeys(each))
    violated = list(dict.fromkeys(check for check, verdict in verdicts if verdict == "violated"))
    held = {check for check, verdict in verdicts if verdict == "ok"}
    is_in_title = bool(violated) and not (unmet or expects) and len(caveats) == 1
    sentences = {
        doubt: _sentence(doubt, runs, len(caveats))
        for doubt in Doubt
        if (runs := {each.subject: count for each, count in counts.items() if each.doubt is doubt})
        if not (is_in_title and doubt is Doubt.UNEXPECTED)
    }
    warnings = [words for doubt, words in sentences.items() if doubt not in _MILD]
    notes = [words for doubt, words in sentences.items() if doubt in _MILD]
    if unmet:
        return Headline("bad", f"NOT as expected: {unmet}", warnings, notes)
    if expects:
        return Headline("unsure" if warnings else "good", "As expected", warnings, notes)
    if violated:
        title = f"Anomalies found: {', '.join(violated)}"
    elif held:
        title = f"No anomaly found by {counted(len(held), 'check')}"
    else:
        title = "No verdict on anomalies"
    tone: Literal["good", "unsure"] = "good" if held and not (violated or warnings) else "unsure"
    return Headline(tone, title, warnings, [*notes, "The experiment states no expectations."])


def _sentence(doubt: Doubt, runs: Mapping[str, int], total: int) -> str:
    """`runs` gives the number of runs for each subject."""
    by_count = defaultdict(list)
    for subject, count in list(runs.items())[:_MOST_NAMED]:
        by_count[count].append(subject)
    parts = [
        ", ".join(subjects) + (f" in {count:,} of {total:,} runs" if total > 1 else "")
        for count, subjects in sorted(by_count.items(), reverse=True)
    ]
    parts += [f"and {len(runs) - _MOST_NAMED:,} more"] if len(runs) > _MOST_NAMED else []
    return f"{doubt}{'' if '' in runs else ': '}{'; '.join(parts)}."

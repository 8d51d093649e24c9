"""An agent's evaluation for a reader: the verdict, pass^k, and its failures with transcripts."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from dialgym.experiments.reports.report import Exchange, Report, Transcript, shortened
from dialgym.experiments.reports.tables import flatten
from dialgym.experiments.text.results import TextEvaluation, failure_of

TRANSCRIPTS, UNFINISHED = "transcripts.jsonl", "unfinished.jsonl"

_MEANS = "score", "turns", "errors"
_EXAMPLES, _LONGEST_MESSAGE, _MOST_CAUSES = 3, 600, 3


def text_report(result: TextEvaluation) -> Report:
    passes = [{"k": k, "pass": result.pass_k(k)} for k in range(1, result.most_trials + 1)]
    means = {"success": result.success} | {name: result.mean(name) for name in _MEANS}
    means["errors"] = means["errors"].within(0, math.inf)
    counts = {"finished": len(result.finished), "unfinished": len(result.unfinished)}
    report = Report(f"Evaluation of {result.agent}", flatten(means) | counts)
    report.fields |= {"planned": result.planned, "stopped": result.stopped}
    report.fields |= {"pass_k": [*map(flatten, passes)], "failures": result.failures}
    report.verdict("\n".join(filter(None, [_gaps(result), _verdict(result)])))
    if result.finished:
        report.table(
            "summary",
            [means],
            f"{result.agent}, on {result.setting}. Brackets hold 95% intervals over callers.",
            {"success": ".1%", "turns": ".1f", "errors": ".1f"},
            title="Means",
            headings={"errors": "refused calls"},
        )
    if len(passes) > 1:
        caption = "The chance that all of k dialogues with the same caller succeed."
        headings = {"pass": "pass^k"}
        report.table("pass-k", passes, caption, {"pass": ".1%"}, title="pass^k", headings=headings)
    if result.failures:
        _add_failures(report, result)
    if result.unfinished:
        report.text("Why dialogues are unfinished:")
        for cause, count in Counter(t.error for t in result.unfinished).most_common(_MOST_CAUSES):
            report.text(f"  {count:,} × {cause}")
    return report


def _verdict(result: TextEvaluation) -> str:
    if not (total := len(result.finished)):
        return "No dialogue was finished, so nothing is known of the agent."
    success, failed, k = result.success, sum(result.failures.values()), result.most_trials
    words = f"The agent succeeded in {total - failed:,} of {total:,} dialogues."
    words += f" Its rate of success is likely between {success.low:.0%} and {success.high:.0%}."
    if k > 1:
        words += f" It served {result.pass_k(k).mean:.0%} of callers in all {k} trials."
    if failed:
        failure, count = next(iter(result.failures.items()))
        words += f" In {count:,} of its {failed:,} failures it {failure}."
    messages = (message for trial in result.finished for message in trial.info["messages"])
    if not any(message.get("tool_calls") for message in messages):
        words += " It never called a tool: check that the model, and any server, can do so."
    return words


def _gaps(result: TextEvaluation) -> str:
    """Long dialogues are likelier to be broken off, so those that are left may flatter."""
    finished, lost = len(result.finished), len(result.unfinished)
    if result.stopped:
        words = f"The evaluation stopped after {finished:,} of {result.planned:,} dialogues"
        lean = " Those that ended first may be the easier ones." if finished else ""
        return f"{words}: {result.stopped.rstrip('.')}.{lean}"
    if not lost:
        return ""
    won = finished - sum(result.failures.values())
    return (
        f"No reply came in {lost:,} of {result.planned:,} dialogues, which count neither for nor "
        f"against the agent. Success would be {won / result.planned:.0%} if they had all failed, "
        f"and {(won + lost) / result.planned:.0%} if they had all succeeded."
    )


def _add_failures(report: Report, result: TextEvaluation) -> None:
    rows = [
        {"failure": failure, "dialogues": count, "share": count / len(result.finished)}
        for failure, count in result.failures.items()
    ]
    caption = "What the agent did wrong, and in what share of the finished dialogues."
    report.table("failures", rows, caption, {"share": ".1%"}, title="Failures")
    for failure in result.failures:
        report.heading(f"It {failure}", printed=False)
        callers = {t.seed: t for t in reversed(result.finished) if failure_of(t) == failure}
        for place, seed in enumerate(sorted(callers)[:_EXAMPLES]):
            trial = callers[seed]
            report.transcript(
                _transcript(trial.info["messages"]),
                f"The caller is the one that reset(seed={seed}) gives.",
                title=f"Dialogue {trial.name}",
                folded=place > 0,
            )


def _transcript(messages: Sequence[Mapping[str, Any]]) -> Transcript:
    turns = [Exchange("", "")]
    for message in messages:
        text = shortened(message["content"] or "", _LONGEST_MESSAGE)
        if message["role"] == "assistant":
            calls = [call["function"] for call in message.get("tool_calls", ())]
            said = " ".join(f"{call['name']} {call['arguments']}" for call in calls) or text
            turns.append(Exchange(shortened(said, _LONGEST_MESSAGE) or "(nothing)", ""))
        elif message["role"] == "user":
            turns[-1] = turns[-1]._replace(user=text)
        elif message["role"] == "tool" and text != "ok":
            turns[-1] = turns[-1]._replace(note=text)
    return Transcript(turns)

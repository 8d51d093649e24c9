"""Fit a user and a channel to a corpus, and report how real the simulator then is."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dialgym.arrays import Array, Bools, Floats, Ints
from dialgym.corpus import Corpus
from dialgym.domain import DomainLike
from dialgym.envs.logs import track_with_report
from dialgym.errors import DialgymError
from dialgym.experiments.fitting.folds import FOLDS, caller_numbers, deal
from dialgym.experiments.fitting.realism import (
    ACT_WORDS,
    NODE_WORDS,
    Side,
    draw_network,
    draw_side_by_side,
    real_and_simulated,
)
from dialgym.experiments.fitting.verdicts import judge_user
from dialgym.experiments.reports.report import Report
from dialgym.experiments.reports.tables import Row
from dialgym.experiments.statistics import Estimate, mean_interval, paired_ratio
from dialgym.files import PathLike, new_folder
from dialgym.simulation.channel import CHANNEL_FILE, USER_KINDS, Channel
from dialgym.simulation.channel_fitting import fit_channel
from dialgym.simulation.compiler import Node
from dialgym.simulation.fitting import (
    bigram_log_likelihoods,
    columns_of,
    fit_nodes,
    log_likelihoods,
    observe_corpus,
    probabilities,
)
from dialgym.simulation.network import USER_FILE, save_user
from dialgym.simulation.observations import Observations
from dialgym.simulation.script import slots_to_track
from dialgym.simulation.variables import STATES, Venue

LEAST_DIALOGUES = 10


@dataclass(frozen=True)
class FittedUser:
    """A user network with its report, and a channel if the corpus had true acts."""

    network: list[Node]
    channel: Channel | None
    report: Report

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write a folder that `user=` and `channel=` accept."""
        with new_folder(folder, overwrite) as draft:
            save_user(self.network, draft / USER_FILE)
            # A user fitted to what was understood already makes the recogniser's errors.
            (draft / CHANNEL_FILE).write_bytes((self.channel or Channel()).to_json())
            self.report.write(draft)


def fit_and_report(
    corpus: Corpus, test: Corpus | None = None, domain: DomainLike = None, seed: int = 0
) -> FittedUser:
    """Fit to the whole corpus. Judge on `test`, or else by cross-validation over callers."""
    if corpus.steps is not None and corpus.steps.layout.has_topics:
        raise DialgymError("these dialogues are trips, but a user is fitted to single searches")
    turns = corpus.require_turns()
    slots = slots_to_track(turns, domain)
    seen = observe_corpus(corpus, slots)
    if (usable := len(np.unique(seen.dialogues))) < LEAST_DIALOGUES:
        raise DialgymError(
            f"{usable} dialogues with a user's turn are too few: {LEAST_DIALOGUES} are needed"
        )
    nodes = fit_nodes(seen)
    channel = fit_channel(corpus, slots) if turns.transcribed.any() else None

    judged, held_out = (corpus, seen) if test is None else (test, observe_corpus(test, slots))
    if not len(held_out.turns):
        raise DialgymError("the test corpus has no user's turn to judge by")
    dialogues, places = np.unique(held_out.dialogues, return_inverse=True)
    callers = caller_numbers(judged.callers[dialogues])[places]
    if test is None:
        folds = deal(callers, seed)
        splits = [(seen.take(folds != k), folds == k) for k in np.unique(folds)]
    else:
        splits = [(seen, np.ones(len(callers), dtype=np.bool_))]
    likelihoods, agreement = _held_out_quality(held_out, callers, splits)
    logged, tracking = track_with_report(judged, slots=tuple(slots))
    real, simulated = real_and_simulated(logged, held_out, nodes, channel, domain, seed)

    caveats = _caveats(corpus)
    fields = {"dialogues": len(corpus), "slots": slots, "not_estimated": caveats}
    report = Report("The fitted user", tracking.fields() | fields)
    offers = np.count_nonzero(columns_of(seen)[1]["venue"] != Venue.NONE)
    judge_user(report, real, simulated, likelihoods["gain"], int(offers))
    where = "the test corpus" if test is not None else f"{FOLDS} folds that share no caller"
    report.text(
        f"Fitted to {len(corpus):,} dialogues, and judged on {len(callers):,} turns that it had "
        f"not seen ({where}).\n{tracking}"
    )
    for caveat in caveats:
        report.text(caveat)
    _add_realism(report, {"real": real, "simulated": simulated}, agreement)
    _add_likelihoods(report, likelihoods)
    if channel is not None:
        _add_errors(report, channel)
    _add_network(report, nodes)
    return FittedUser(nodes, channel, report)


def _add_realism(report: Report, sides: dict[str, Side], agreement: list[Row]) -> None:
    report.fields |= {
        "precision": agreement[-1]["precision"],
        "recall": agreement[-1]["recall"],
        "turns": {name: float(side.lengths.mean()) for name, side in sides.items()},
        "acts": {name: side.acts for name, side in sides.items()},
    }
    report.heading("Are the simulated dialogues like the real ones?", printed=False)
    report.figure(
        "realism",
        partial(draw_side_by_side, sides),
        "How long the dialogues are, and what the callers do in them. The closer the two colours, "
        "the better. The simulated callers talked to an imitation of the system in the logs.",
        title="Real and simulated dialogues",
    )
    report.table(
        "lengths",
        [{"dialogues": name, "turns": mean_interval(side.lengths)} for name, side in sides.items()],
        "The mean number of system turns in a dialogue, with its 95% interval in brackets.",
        title="Length of the dialogues",
    )
    words = ACT_WORDS | {"slot mentions": "names a given slot", "all": "all of these"}
    report.table(
        "acts",
        [
            {"act": row["act"], "the caller": words[row["act"]]}
            | {name: side.acts.get(row["act"]) for name, side in sides.items()}
            | dict(row)
            for row in agreement
        ],
        "Real and simulated are each reply's share of the turns. For the other two, the user "
        "replied in a real caller's place. Precision is how often the caller did what the user "
        "did, and recall is how often the user did what the caller did.",
        dict.fromkeys([*sides, "precision", "recall"], ".0%"),
        title="What the callers do",
        headings={"act": None},
    )


def _add_likelihoods(report: Report, likelihoods: dict[str, Estimate]) -> None:
    report.fields |= {
        "log_likelihood": likelihoods["fitted user"].mean,
        "baseline_log_likelihood": likelihoods["bigram"].mean,
    }
    report.table(
        "likelihood",
        [{"model": name, "log-likelihood": value} for name, value in likelihoods.items()],
        "The mean logarithm of the chance that each model gave to the real reply: nearer to 0 is "
        "better. The bigram sees only the system's last turn, and the gain is the fitted user's "
        "lead over it. Brackets hold 95% intervals.",
        title="How well the callers' replies are predicted",
    )


def _add_errors(report: Report, channel: Channel) -> None:
    rates = {"deleted": "lost", "substituted": "misheard", "inserted a turn": "made up"}
    report.heading("What does the system mishear?", printed=False)
    report.table(
        "channel",
        _error_rates(channel),
        "How often the system's best guess loses what the caller did, or takes it for something "
        "else. Made up is the share of turns in which it hears a wish that nobody stated. The "
        "simulator makes the same errors.",
        dict.fromkeys(rates, ".1%"),
        title="Errors of understanding",
        headings={"act": None, **rates},
    )


def _add_network(report: Report, nodes: list[Node]) -> None:
    report.heading("How does the user decide?", printed=False)
    report.figure(
        "network",
        partial(draw_network, nodes),
        "The simulator sets the white nodes from the dialogue so far. It draws each blue node at "
        "random, with chances that were fitted to the logs and depend on the arrows into it.",
        title="The user network",
    )
    rows = [{"node": name, "meaning": meaning} for name, meaning in NODE_WORDS.items()]
    caption = f"The nodes have these names in {USER_FILE}."
    report.table("", rows, caption, title="What each node means", folded=True)


def _held_out_quality(
    held_out: Observations, callers: Ints, splits: list[tuple[Observations, Bools]]
) -> tuple[dict[str, Estimate], list[Row]]:
    """Log-likelihoods and agreement. A split is what to fit to, and which turns to judge."""
    ours, bigram = np.zeros((2, len(callers)))
    acts = np.zeros((len(callers), len(STATES["act"])))
    mentions = np.zeros(held_out.slots.shape[:2])
    for training, rows in splits:
        fitted, part = fit_nodes(training), held_out.take(rows)
        ours[rows] = log_likelihoods(fitted, part)
        bigram[rows] = bigram_log_likelihoods(training, part)
        acts[rows], mentions[rows] = _predictions(fitted, part)

    def mean(values: Floats) -> Estimate:
        """Over turns, with an interval that takes callers, not turns, as independent."""
        return paired_ratio(np.bincount(callers, values), np.bincount(callers))

    estimates = {"fitted user": mean(ours), "bigram": mean(bigram), "gain": mean(ours - bigram)}
    return estimates, _agreement(held_out, acts, mentions)


def _predictions(nodes: list[Node], seen: Observations) -> tuple[Floats, Floats]:
    """Each turn's distribution of acts, and each slot's chance of a mention given the real act."""
    _, turns, slots = columns_of(seen)
    tables = {node.name: node for node in nodes}
    return probabilities(tables["act"], turns), probabilities(tables["mention"], slots)[..., 1]


def _agreement(seen: Observations, acts: Floats, mentions: Floats) -> list[Row]:
    """The expected precision and recall of drawn replies, over their acts and mentioned slots."""
    _, turns, slots = columns_of(seen)
    happened = np.eye(acts.shape[1])[turns["act"]]
    pairs: dict[str, tuple[Array, Array]] = {
        name: (acts[:, k], happened[:, k]) for k, name in enumerate(STATES["act"])
    }
    pairs["slot mentions"] = mentions, slots["mention"]
    sums = {name: [(p * real).sum(), p.sum(), real.sum()] for name, (p, real) in pairs.items()}
    sums["all"] = np.sum(list(sums.values()), axis=0).tolist()
    return [
        {
            "act": name,
            "precision": float(both / drawn) if real else None,
            "recall": float(both / real) if real else None,
        }
        for name, (both, drawn, real) in sums.items()
    ]


def _error_rates(channel: Channel) -> list[Row]:
    errors = channel.best
    return [
        {
            "act": kind,
            "the caller": ACT_WORDS[kind],
            "deleted": errors.deletion[kind],
            "substituted": errors.substitution.get(kind),
            "inserted a turn": errors.insertion if kind == "inform" else None,
        }
        for kind in USER_KINDS
    ]


def _caveats(corpus: Corpus) -> list[str]:
    turns, caveats = corpus.require_turns(), []
    if not turns.transcribed.any():
        caveats.append(
            "The corpus has no true acts, so the channel's error rates cannot be estimated. The "
            "user is fitted to what was understood: a lost reply counts as silence, and a misheard "
            "value as a change of goal. The saved channel adds no errors of its own."
        )
    if not len(turns.goals.values):
        caveats.append(
            "The corpus has no goals, so wishes and questions that were never voiced cannot be "
            "estimated. Each goal is gathered from its whole dialogue, which flatters the "
            "log-likelihood."
        )
    return caveats

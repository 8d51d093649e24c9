"""Evaluating a function of messages and tools."""

import json
import random
import signal
import threading
from itertools import combinations, count

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from dialgym import DialgymError, evaluate_text
from dialgym.cli import main
from dialgym.envs.text import converse
from dialgym.experiments.statistics import share_interval
from dialgym.experiments.text.results import TextEvaluation
from dialgym.experiments.text.trials import Trial

ENV = "RestaurantsText-v0"
LIAR = """
from dialgym.agents import TextAgent

honest = TextAgent()

def reply(messages, tools):
    if len(messages) == 2 and len(messages[1]["content"]) % 2:
        return {"name": "offer", "arguments": {"name": "<b>Nowhere</b>"}}
    return honest(messages, tools)
"""


def evaluation_of(outcomes):
    trials = [
        Trial(seed, number, {"is_success": won})
        for seed, own in enumerate(outcomes)
        for number, won in enumerate(own)
    ]
    return TextEvaluation("", "", len(trials), trials, [])


@given(st.lists(st.lists(st.booleans(), min_size=3, max_size=6), min_size=1), st.integers(1, 3))
def test_pass_k_is_the_share_of_all_subsets_that_succeed(outcomes, k):
    shares = [np.mean([all(subset) for subset in combinations(own, k)]) for own in outcomes]
    assert evaluation_of(outcomes).pass_k(k).mean == pytest.approx(np.mean(shares))


@pytest.mark.parametrize("won", [0, 7, 25, 50])
def test_one_trial_each_gives_wilsons_interval(won):
    wilson = binomtest(won, 50).proportion_ci(method="wilson")
    assert share_interval(np.arange(50) < won, 50)[1:] == pytest.approx(wilson)


@pytest.mark.parametrize(("a", "b"), [(0.3, 0.1), (50, 50)])
def test_the_interval_holds_whether_or_not_callers_differ(a, b):
    rng = np.random.default_rng(0)
    shares = rng.binomial(4, rng.beta(a, b, (1000, 40))) / 4
    intervals = [share_interval(own, 160) for own in shares]
    assert 0.93 < np.mean([low <= a / (a + b) <= high for _, low, high in intervals]) < 0.975


@pytest.mark.parametrize("way", [{}, {"parallel": 3}, {"parallel": 3, "batched": True}])
def test_every_way_plays_the_test_splits_own_dialogues(way, teacher):
    def meddler(messages, tools):
        action = teacher(json.loads(json.dumps(messages)), tools)
        messages[0]["content"] = tools.clear()
        return action

    def batched(conversations, tools):
        return [teacher(messages, tools) for messages in conversations]

    agent = batched if way.get("batched") else meddler
    result = evaluate_text(agent, dialogues=3, trials=2, seed=5, **way)
    env = gym.make(ENV, split="test")
    expected = [converse(env, teacher, seed) for seed in (5, 5, 6, 6, 7, 7)]
    for key in "messages", "success", "score":
        assert [line[key] for line in result.dialogues] == [line[key] for line in expected]


def test_an_unsteady_agent_loses_with_k(teacher):
    chance, lie = random.Random(0), {"name": "offer", "arguments": {"name": "Nowhere"}}

    def unsteady(messages, tools):
        return lie if len(messages) == 2 and chance.random() < 0.5 else teacher(messages, tools)

    result = evaluate_text(unsteady, dialogues=20, trials=3)
    for k in 1, 3:
        assert result.pass_k(k).low < 0.5**k < result.pass_k(k).high


def test_the_command_reports_failures_and_keeps_transcripts(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "liar.py").write_text(LIAR)
    words = "--agent", "liar:reply", "--dialogues", 8, "--trials", 2, "--set", "env.typos=0"
    printed = cli("evaluate", ENV, *words, "--out", "out")
    lines = [*map(json.loads, (tmp_path / "out/transcripts.jsonl").read_text().splitlines())]
    lies = sum(len(line["messages"][1]["content"]) % 2 for line in lines)
    assert printed["failures"]["offered a venue that does not exist"] == lies > 0
    assert printed["success"] == np.mean([line["success"] for line in lines]) > 0
    assert [row["k"] for row in printed["pass_k"]] == [1, 2]
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "&lt;b&gt;Nowhere" in page
    assert "split=test" in page
    assert cli("import", "messages", "out/transcripts.jsonl", "--out", "c.jsonl")["dialogues"] == 16


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_loses_no_finished_dialogue(stop, tmp_path):
    begun, released = count(), threading.Event()

    def agent(messages, tools):
        if len(messages) == 2 and next(begun) == 3:
            signal.pthread_kill(threading.main_thread().ident, stop)
            released.wait()
        return ""

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises((KeyboardInterrupt, SystemExit)) as interruption:
        evaluate_text(agent, out=tmp_path / "out")
    signal.signal(signal.SIGINT, before)
    released.set()
    assert len(interruption.value.evaluation.finished) == 3
    assert len((tmp_path / "out/transcripts.jsonl").read_text().splitlines()) == 3
    assert "stopped after 3 of 100" in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_broken_function_stops_at_once_and_says_where(monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "0123456789")
    calls = []

    def broken(messages, tools):
        calls.append(messages)
        raise ValueError("bad key 0123456789")

    with pytest.raises(DialgymError, match=r"ValueError at test_\w+.py, line \d+: bad key \[key\]"):
        evaluate_text(broken, parallel=4)
    assert len(calls) == 1


def test_a_function_that_hangs_or_stumbles_is_asked_again():
    calls, released = count(), threading.Event()

    def agent(messages, tools):
        if (number := next(calls)) == 1:
            released.wait()
        return 1 / (number - 2)

    result = evaluate_text(agent, dialogues=2, timeout=0.5, retries=2)
    released.set()
    assert len(result.finished) == 2


def test_a_folder_in_use_is_refused_before_any_reply_is_paid_for(tmp_path):
    (tmp_path / "earlier").touch()
    with pytest.raises(DialgymError, match="already exists"):
        evaluate_text(lambda messages, tools: pytest.fail("asked"), out=tmp_path)


def test_an_agent_that_calls_no_tool_is_told_so(capsys):
    assert main(["evaluate", ENV, "--agent", "operator:is_", "--dialogues", "2"]) == 0
    assert "never called a tool" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ([ENV], "name either an endpoint"),
        ([ENV, "--model", "m"], "name either an endpoint"),
        ([ENV, "--agent", "no_such_module:reply"], "cannot load"),
        ([ENV, "--agent", "math:pi"], "must be an Endpoint, or a function"),
        ([ENV, "--agent", "operator:is_", "--trials", 0], "trials must be"),
        ([ENV, "--agent", "operator:is_", "--timeout", "nan"], "timeout must be"),
        ([ENV, "--agent", "operator:is_", "--split", "dev"], "unknown split"),
        ([ENV, "--agent", "operator:is_", "--set", "agent.x=1"], "choose from request, env"),
        (["Restaurants-v1", "--agent", "operator:is_", "--trials", 2], "no text environment"),
        ([".", "--trials", 2], "--trials is for a text environment"),
    ],
)
def test_mistakes_get_one_clear_line(words, error, refused):
    assert error in refused("evaluate", *words)

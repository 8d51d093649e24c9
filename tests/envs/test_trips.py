"""Trips, held against its own transcripts, pgmpy's inference and MultiWOZ's proportions."""

import json
import subprocess
import sys
from argparse import Namespace
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

import dialgym
from dialgym.agents import Handcrafted
from dialgym.cli.rated_logs import env_for
from dialgym.domain import Act, Domain, Slot, as_domain
from dialgym.domain.trips import as_trip_domain
from dialgym.errors import DialgymError
from dialgym.rewards.features.wording import action_words, signal_words
from dialgym.saved import load_run
from dialgym.simulation import load_trip_network
from dialgym.tracking import DialogueManager

GOAL = {
    "train": {"departure": "Wendlebury", "destination": "Oxbury", "day": "friday"},
    "restaurant": {"area": "centre"},
    "restaurant booking": {"day": "friday", "time": "19:00", "people": 4},
}
AREA, VENUES = Slot("area", ("north",)), ({"name": ("A",)},)


def held(count, policy="handcrafted", **settings):
    env = gym.make("Trips-v0", **settings)
    policy = Handcrafted(env.unwrapped.layout) if policy == "handcrafted" else policy
    corpus = dialgym.collect(env, count, 0, policy)
    return corpus, [corpus.dialogue(number) for number in range(count)]


@pytest.fixture(scope="module")
def clean():
    return held(4000, error_rate=0)


@pytest.fixture(scope="module")
def noisy():
    return held(1500, error_rate=0.3)


def wishes(dialogue, topic):
    named = (act for act in dialogue.goal if act.slot.rpartition(" ")[0] == topic)
    return {act.slot.rpartition(" ")[2]: act.value for act in named}


def parts(dialogue):
    return {act.slot.split()[0] for act in dialogue.goal}


def meets(venue, slot, wish):
    (value,), (relation, _, bound) = venue[slot], wish.partition(" ")
    return {"after": value > bound, "before": value < bound}.get(relation, value == wish)


def trip_network(**chances):
    from pgmpy.factors.discrete import TabularCPD

    network = load_trip_network()
    for name, chance in chances.items():
        network.remove_edge("part", name)
        states = {name: ["no", "yes"]}
        network.add_cpds(TabularCPD(name, 2, [[1 - chance], [chance]], state_names=states))
    return network


def test_the_handcrafted_policy_serves_nearly_everyone_when_nothing_is_misheard(clean):
    assert clean[0].successes.mean() > 0.95


def test_goals_have_the_proportions_of_multiwoz(clean):
    dialogues = clean[1]
    counts = np.bincount([len(parts(dialogue)) for dialogue in dialogues])[1:] / len(dialogues)
    assert counts == pytest.approx([0.24, 0.54, 0.22], abs=0.025)
    books = [any("booking" in act.slot for act in dialogue.goal) for dialogue in dialogues]
    assert np.mean(books) == pytest.approx(0.71, abs=0.025)
    refusals = [
        any(a.kind == "canthelp" and "booking" in a.slot for t in dialogue.turns for a in t.system)
        for dialogue in dialogues
    ]
    assert np.mean(refusals) == pytest.approx(0.07, abs=0.015)


def test_a_success_has_the_right_venue_and_booking_for_every_part(noisy):
    tables = {part: as_domain(f"{part}s") for part in ("restaurant", "hotel", "train")}
    venues = {(part, v["name"][0]): v for part, table in tables.items() for v in table.venues}
    checked = Counter()
    for dialogue in (dialogue for dialogue in noisy[1] if dialogue.success):
        for part in parts(dialogue):
            turns = [turn.system for turn in dialogue.turns if turn.system]
            offers = [turn[0].value for turn in turns if turn[0][:2] == ("offer", part)]
            goal, booking = wishes(dialogue, part), wishes(dialogue, f"{part} booking")
            right = [n for n in offers if all(meets(venues[part, n], *w) for w in goal.items())]
            assert right
            details = {(f"{part} booking {slot}", value) for slot, value in booking.items()}
            tries = [turn for turn in turns if turn[0].kind in ("book", "canthelp")]
            tries = [turn for turn in tries if booking and details <= {act[1:] for act in turn}]
            assert bool(tries) == bool(booking)
            assert all(turn[0].kind == "canthelp" or turn[0].value in right for turn in tries[:1])
            checked[bool(booking)] += 1
    assert min(checked[True], checked[False]) > 300


def test_a_wrong_booking_fails_though_the_caller_may_never_say_so():
    def outcomes(notices):
        envs = gym.make_vec("Trips-v0", 500, trip=trip_network(notices=notices), error_rate=0.3)
        agent, (seen, _), found = Handcrafted(envs.layout), envs.reset(seed=0), []
        for _ in range(100):
            seen, _, ended, _, info = envs.step(agent.predict(seen)[0])
            if ended.any():
                found += info["is_success"][ended & (info["wrong_bookings"] > 0)].tolist()
        return found

    unnoticed, noticed = outcomes(0), outcomes(1)
    assert len(unnoticed) > 50
    assert not any(unnoticed)
    assert np.mean(noticed) > 0.1


@pytest.mark.parametrize("falls_back", [0, 1])
def test_after_a_failed_booking_the_caller_falls_back_or_gives_up(falls_back):
    replies = [
        turn.said
        for dialogue in held(500, trip=trip_network(falls_back=falls_back), error_rate=0)[1]
        for turn in dialogue.turns
        if turn.system[0].kind == "canthelp" and "booking" in turn.system[0].slot
    ]
    assert len(replies) > 20
    other_times = [bool(said) and said[0].slot.endswith("booking time") for said in replies]
    assert np.mean(other_times) == pytest.approx(falls_back, abs=0.1)


def test_the_same_means_what_the_caller_last_wished_for(clean):
    referred = Counter()
    for dialogue in clean[1][:600]:
        manager, latest = DialogueManager(task="Trips-v0"), {}
        for turn in dialogue.turns:
            manager.say(turn.system)
            manager.hear(turn.heard)
            for act in turn.said or ():
                subject = act.slot.rpartition(" ")[2]
                if act.kind == "same":
                    assert manager.belief()[act.slot] == {latest[subject]: 1}
                    referred[subject] += 1
                elif act.kind == "inform" and act.value != "dontcare":
                    latest[subject] = act.value
    assert referred.keys() == {"area", "pricerange", "day", "people"}


def test_observations_and_masks_follow_from_what_the_system_said_and_heard():
    """So nothing of the goal, or of what the caller truly said, can be in them."""
    corpus, dialogues = held(150, None, error_rate=0.3)
    seen, masks = [], []
    for dialogue in dialogues:
        manager = DialogueManager(task="Trips-v0")
        for turn in dialogue.turns:
            manager.say(turn.system)
            manager.hear(turn.heard)
            seen.append(manager.observation), masks.append(manager.mask)
    assert np.array_equal(seen, corpus.steps.states)
    assert np.array_equal(masks, corpus.steps.masks)
    assert not any(corpus.visible().dialogue(number).goal for number in range(150))


def test_a_seed_fixes_the_callers_whatever_the_policy():
    def goals(action):
        env, found = gym.make("Trips-v0", render_mode="ansi"), []
        env.reset(seed=3)
        for _ in range(30):
            found.append(env.render().splitlines()[0])
            while not env.step(action(env.unwrapped.action_masks()))[2]:
                pass
            env.reset()
        return found

    assert goals(np.argmax) == goals(lambda mask: np.flatnonzero(mask)[-1])


def test_an_edited_network_is_drawn_from_as_pgmpy_infers(tmp_path):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import XMLBIFWriter

    network = load_trip_network()
    states = {"planner": ["no", "yes"], "books": ["no", "yes"]}
    states["part_count"] = ["one", "two", "three"]
    network.remove_edge("part", "books")
    network.add_edges_from([("planner", "books"), ("planner", "part_count")])
    network.add_cpds(
        TabularCPD("planner", 2, [[0.5], [0.5]], state_names=states),
        TabularCPD("books", 2, [[0.9, 0.2], [0.1, 0.8]], ["planner"], [2], states),
        TabularCPD("part_count", 3, [[0.8, 0.1], [0.2, 0.3], [0, 0.6]], ["planner"], [2], states),
    )
    XMLBIFWriter(network).write(tmp_path / "trip.xml")
    dialogues = held(3000, None, trip=tmp_path / "trip.xml")[1]
    for count, name in enumerate(states["part_count"], 1):
        exact = VariableElimination(network).query(["books"], {"part_count": name}).values[1]
        books = [
            bool(wishes(dialogue, f"{part} booking"))
            for dialogue in dialogues
            if len(parts(dialogue)) == count
            for part in parts(dialogue)
        ]
        assert np.mean(books) == pytest.approx(exact, abs=0.04)


def test_a_given_goal_is_taken_in_its_order_and_each_part_is_reported():
    env = gym.make("Trips-v0", render_mode="ansi", error_rate=0)
    agent, successes = Handcrafted(env.unwrapped.layout), 0
    for seed in range(20):
        (seen, _), ended = env.reset(seed=seed, options={"goal": GOAL}), False
        assert "seek(train)" in env.render()
        while not ended:
            seen, _, ended, _, info = env.step(agent.predict(seen)[0])
        assert info["parts"].keys() == {"train", "restaurant"}
        assert info["parts_done"] == sum(info["parts"].values())
        assert info["score"] == 20 * all(info["parts"].values()) - info["turns"] / 2
        successes += info["is_success"]
    assert successes > 15


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ({"taxi": {}}, "unknown topic of a goal 'taxi'"),
        ({"hotel": "cheap"}, "maps slots to values"),
        ({"hotel": {}, "hotel booking": {"day": "friday"}}, "day, people, time"),
        ({"train booking": {"people": "2"}}, "at least one of"),
    ],
)
def test_a_bad_goal_is_refused(goal, cause):
    with pytest.raises(DialgymError, match=cause):
        gym.make("Trips-v0").reset(options={"goal": goal})


def test_multiwoz_tables_make_a_trip(public_data):
    tables = [public_data / "venues" / f"{p}_db.json" for p in ("restaurant", "hotel", "train")]
    corpus, dialogues = held(500, domain=tables, error_rate=0)
    assert corpus.successes.mean() > 0.9
    said = {act for one in dialogues for turn in one.turns for act in turn.said or ()}
    assert {Act("same", "hotel area"), Act("inform", "train destination", "ely")} <= said
    with pytest.raises(DialgymError, match="two domains are of restaurants"):
        gym.make("Trips-v0", domain=public_data / "venues")


@pytest.mark.parametrize("written_as", ["folder", "commas", "mapping"])
def test_a_run_keeps_its_own_copy_of_a_teams_tables(tmp_path, written_as):
    folder = tmp_path / "tables"
    folder.mkdir()
    (folder / "garages.csv").write_text("name,area\nA,north\nB,south\nC,north\n")
    (folder / "dentists.csv").write_text("name,area\nD,north\nE,south\nF,south\n")
    files = {file.stem: str(file) for file in folder.iterdir()}
    domain = {"folder": str(folder), "commas": ",".join(files.values()), "mapping": files}
    run = dialgym.Run(
        "Trips-v0", "handcrafted", "true", env_settings={"domain": domain[written_as]}
    )
    trained = dialgym.train(run)
    trained.save(tmp_path / "run")
    folder.rename(tmp_path / "gone")
    saved = load_run(tmp_path / "run")
    env = gym.make(saved.env_id, **saved.env_settings)
    assert env.unwrapped.world.parts == ("dentists", "garages")
    assert dialgym.evaluate(saved.agent, env, 500, 0).success > 0.8


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"domain": {}}, "needs 1 to 8 domains"),
        ({"domain": ["hotels", "hotels"]}, "two domains are of hotels"),
        ({"domain": {"_x": "hotels"}}, "must begin with a letter"),
        ({"domain": {"spa": "hotels", "spa booking": "hotels"}}, "rename"),
        ({"trip": "standard"}, "there is no file standard"),
        ({"trip": 3}, "trip must be"),
        ({"domain": Domain("inn", (AREA,), (Slot("booking"),), VENUES)}, "rename that slot"),
    ],
)
def test_a_bad_setting_is_refused(settings, cause):
    with pytest.raises(DialgymError, match=cause):
        gym.make("Trips-v0", **settings)


def test_logs_cannot_be_tracked_as_a_trip():
    with pytest.raises(DialgymError, match="cannot be tracked in Trips-v0"):
        dialgym.track(dialgym.collect("Restaurants-v1", 5, 0), gym.make("Trips-v0"))


def test_opening_hours_do_not_stand_for_the_time_of_a_booking():
    def details(slot):
        part = Domain("inn", (Slot(slot, ("09:00",), scale="time"),), (), VENUES)
        return as_trip_domain(part).topics["inn booking"].informable_names

    assert (details("opens"), details("starts")) == (("day", "people", "time"), ("day", "people"))


def test_a_report_has_words_for_all_that_a_trip_adds():
    def quoted(name):
        layout = gym.make(name).unwrapped.layout
        words = [action_words(layout, n) for n in range(len(layout.actions))]
        words += [signal_words(layout, n).holds for n in range(len(layout.features))]
        return {text for text in words if "“" in text}

    assert quoted("Trips-v0") == quoted("Restaurants-v1")


def test_sb3_is_told_of_each_part():
    pytest.importorskip("stable_baselines3")
    from dialgym.envs.sb3 import SB3VecEnv

    envs = gym.make_vec("Trips-v0", 8, autoreset_mode="SameStep", max_turns=1)
    single = gym.make("Trips-v0", max_turns=1)
    adapter, bye = SB3VecEnv(envs), envs.layout.action("bye")
    adapter.seed(0), adapter.reset()
    told = [info.get("parts") for info in adapter.step(np.full(8, bye))[3]]
    assert told == [single.reset(seed=n) and single.step(bye)[4].get("parts") for n in range(8)]
    assert any(told)


def test_commands_take_a_trip_or_say_why_not(tmp_path, monkeypatch, cli, refused):
    monkeypatch.chdir(tmp_path)
    tables = "--domain", "hotels,trains,"
    cli("simulate", "Trips-v0", *tables, "--dialogues", 20, "--out", "trips.jsonl")
    args = Namespace(env=None, domain=tables[1])
    assert env_for(dialgym.Corpus.load("trips.jsonl"), args) == ["Trips-v0", *tables]
    choose = "choose", "trips.jsonl", "--afresh", "--count", 5, "--out"
    cli(*choose, "a.csv", "--env", "Trips-v0", *tables)
    assert "made for the slots" in refused(*choose, "b.csv", "--env", "Trips-v0")
    assert "are trips" in refused("fit-user", "trips.jsonl", "--out", "user")
    cli("train", "Trips-v0", "--agent", "handcrafted", "--test-dialogues", 5, "--out", "run")
    assert "does not hold trips" in refused("chat", "--run", "run")
    for several in (tables[1], tmp_path):
        assert "only a trip takes several" in refused("chat", "--domain", several)
    assert "call tools" in refused("simulate", "TripsText-v0", "--dialogues", 1, "--out", "x")


def test_other_environments_do_not_load_trips():
    script = (
        "import json, sys, gymnasium; gymnasium.make('dialgym:Restaurants-v1').reset();"
        "print(json.dumps([name for name in sys.modules if 'simulation.trip' in name]))"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", script])) == []

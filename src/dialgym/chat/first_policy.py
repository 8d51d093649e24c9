"""What a chat starts from: its domain and first policy, which the database then keeps."""

import hashlib
from pathlib import Path
from typing import Protocol, cast

import gymnasium
import msgspec
from tqdm import trange

from dialgym import SUITE
from dialgym.chat.learning import agent_bytes
from dialgym.chat.polite_masks import PolitelyMasked
from dialgym.chat.setting import PolicyView, Setting
from dialgym.chat.store import ChatStore
from dialgym.chat.templates import check_templates
from dialgym.domain import Domain, DomainLike, as_domain
from dialgym.domain.toml import format_domain, parse_domain
from dialgym.errors import DialgymError, check_choice
from dialgym.files import PathLike
from dialgym.plugins import Agent, AnyEnv
from dialgym.registry import agent_class
from dialgym.saved import load_run
from dialgym.tracking.summary import RESTAURANTS_V1, TRIPS, VIEWS

_AGENT, _TASK = "gp-sarsa", "Restaurants-v1"
_PRACTICE_DIALOGUES, _STRETCHES = 3_000, 30
# Practice costs nobody's patience, so it explores more than a live policy would.
_PRACTICE_SETTINGS = {"exploration": 3.0}


class _Practises(Protocol):
    def learn(self, env: AnyEnv, dialogues: int, seed: int | None) -> object: ...


def check_origin(domain: DomainLike, run: PathLike | None, from_scratch: bool) -> Domain | None:
    """Refuse a bad domain or run before any database is touched. Gives the domain, if any."""
    if run is not None and from_scratch:
        raise DialgymError("start from a saved run or from scratch, not both")
    given = None if domain is None else as_domain(domain)
    used = given if run is None else _from_run(run, given)[0].domain
    if used is not None:
        check_templates(used)
    return given


def prepare(
    store: ChatStore, domain: Domain | None, run: PathLike | None, from_scratch: bool, seed: int
) -> Setting:
    """Fill a new database, or check that a used one agrees with what is asked for now."""
    if store.is_new():
        return _begin(store, domain, run, from_scratch, seed)
    stored, asked = store.settings(), _origin(run, from_scratch)
    if asked not in ("simulation", stored.origin):
        raise DialgymError(
            "this database has a policy already, which started from something else: to go on with "
            "it leave out --run and --from-scratch, or else name a new database"
        )
    with store.decoding():
        view = msgspec.json.decode(stored.view, type=PolicyView)
        kept = Setting(parse_domain(stored.domain), view)
    if domain is None:
        return kept
    _check_slots(domain, kept.domain, "this database's policy")
    store.update_settings(domain=format_domain(domain))
    return Setting(domain, view)


def _begin(
    store: ChatStore, domain: DomainLike, run: PathLike | None, from_scratch: bool, seed: int
) -> Setting:
    if run is None:
        setting, name = Setting(as_domain(domain), PolicyView(_TASK)), _AGENT
        options = {} if from_scratch else _PRACTICE_SETTINGS
        agent = agent_class(name).create(setting.layout, seed, **options)
        if not from_scratch:
            _practise(cast(_Practises, agent), setting.domain, seed)
    else:
        setting, name, agent = _from_run(run, domain)
    store.update_settings(
        origin=_origin(run, from_scratch),
        domain=format_domain(setting.domain),
        view=msgspec.json.encode(setting.view).decode(),
        agent_name=name,
        agent=agent_bytes(agent),
        learns=setting.policy_offers,
    )
    return setting


def _practise(agent: _Practises, domain: Domain, seed: int) -> None:
    env = PolitelyMasked(gymnasium.make(_TASK, domain=domain, error_rate=0))
    for stretch in trange(_STRETCHES, desc="Training a first policy", disable=None, leave=False):
        agent.learn(env, _PRACTICE_DIALOGUES // _STRETCHES, None if stretch else seed)


def _from_run(run: PathLike, domain: DomainLike) -> tuple[Setting, str, Agent]:
    saved = load_run(run)
    task, settings = saved.env_id, saved.env_settings
    if task in SUITE and task not in VIEWS:  # Restaurants-v1, with settings of its own.
        task, settings = RESTAURANTS_V1, gymnasium.spec(task).kwargs | settings
    if task == TRIPS:
        raise DialgymError(f"{run} was trained on {TRIPS}, and the chat does not hold trips")
    check_choice(f"dialogue environment in {run}:", task, (v for v in VIEWS if v != TRIPS))
    trained_on = as_domain(settings.get("domain"))
    chosen = trained_on if domain is None else as_domain(domain)
    _check_slots(chosen, trained_on, f"the policy in {run}")
    view = PolicyView(task, *map(settings.get, ("observation", "max_turns")))
    return Setting(chosen, view), saved.agent_name, saved.agent


def _origin(run: PathLike | None, from_scratch: bool) -> str:
    if run is None:
        return "nothing" if from_scratch else "simulation"
    files = [file for file in sorted(Path(run).iterdir()) if file.is_file()]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _check_slots(domain: Domain, known: Domain, policy: str) -> None:
    new, old = (", ".join(d.informable_names) for d in (domain, known))
    if new != old:
        raise DialgymError(f"{policy} searches by {old}, but this domain by {new}")

"""Jobs that step an environment with actions drawn beforehand, so that only the env is timed."""

import numpy as np

STEPS, BATCHES = 20_000, 400


def _script(env, steps, masked=True):
    """Random actions. If `masked`, only allowed ones, so that no turn is a cheap, wasted one."""
    random = np.random.default_rng(0)
    _, info = env.reset(seed=0)
    count = getattr(env, "single_action_space", env.action_space).n
    shape = (*env.action_space.shape, count)
    for _ in range(steps):
        allowed = info.get("action_mask", 1) if masked else 1
        action = (random.random(shape) * allowed).argmax(axis=-1)
        yield action if action.ndim else int(action)
        _, _, terminated, truncated, info = env.step(action if action.ndim else int(action))
        if not action.ndim and (terminated or truncated):
            _, info = env.reset()


def single(env, steps=STEPS):
    """`steps` steps of a single env, with the resets between its episodes."""
    actions = list(_script(env, steps))

    def job():
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return job


def vector(envs, batches=BATCHES, masked=True):
    """`batches` steps of a vector env."""
    actions = list(_script(envs, batches, masked))

    def job():
        envs.reset(seed=0)
        for batch in actions:
            envs.step(batch)

    return job

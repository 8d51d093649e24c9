"""Jobs that step an environment with actions drawn beforehand, so that only the env is timed."""

import numpy as np

STEPS, BATCHES = 20_000, 400


def _script(env, steps):
    """Random actions that the masks allow, so that no turn is a cheap, wasted one."""
    random = np.random.default_rng(0)
    _, info = env.reset(seed=0)
    count = getattr(env, "single_action_space", env.action_space).n
    shape = (*env.action_space.shape, count)
    for _ in range(steps):
        action = (random.random(shape) * info.get("action_mask", 1)).argmax(axis=-1)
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


def vector(envs, batches=BATCHES):
    """`batches` steps of a vector env."""
    actions = list(_script(envs, batches))

    def job():
        envs.reset(seed=0)
        for batch in actions:
            envs.step(batch)

    return job

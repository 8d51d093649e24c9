"""`dialgym train`: train one agent on one reward, score it, and save it."""

import argparse
import sys
from contextlib import redirect_stdout

from dialgym.cli.options import Outcome, add_env, add_out, add_seed, env_settings, given
from dialgym.cli.run_options import RUN_OPTIONS, add_set, add_test_dialogues, value
from dialgym.errors import check_choice


def configure(parser: argparse.ArgumentParser) -> None:
    add_env(parser)
    parser.add_argument(
        "--agent", required=True, metavar="NAME", help="see dialgym list; or module:Name"
    )
    parser.add_argument(
        "--reward",
        default="true",
        metavar="NAME",
        help="likewise, or the folder that fit-reward wrote (default: true)",
    )
    for name, settings in RUN_OPTIONS.items():
        parser.add_argument(f"--{name}", **settings)
    parser.add_argument(
        "--start-from", metavar="DIR", help="go on training the slot-ppo agent that is saved here"
    )
    add_test_dialogues(parser)
    add_set(parser, "a keyword argument for the env, agent or reward, such as agent.gamma=0.95")
    add_seed(parser)
    add_out(parser, "DIR", "a folder for the trained run")


def run(args: argparse.Namespace) -> Outcome:
    from dialgym.experiments.run.spec import Run
    from dialgym.experiments.run.training import train
    from dialgym.files import check_free_folder

    settings = {"env": env_settings(args), "agent": given(args, "start_from"), "reward": {}}
    owners = {args.agent: "agent", args.reward: "reward"} | {owner: owner for owner in settings}
    for owner, name, text in args.set:
        check_choice("owner in --set", owner, owners)
        settings[owners[owner]][name] = value(text)
    spec = given(args, "env", "agent", "reward", "seed", "test_dialogues", *RUN_OPTIONS)
    spec |= {f"{owner}_settings": chosen for owner, chosen in settings.items()}
    check_free_folder(args.out, args.overwrite)
    with redirect_stdout(sys.stderr):  # A plugin may print.
        trained = train(Run.of(spec), progress=True)
    trained.save(args.out, args.overwrite)
    fields = trained.result.outcomes | {"intervals": trained.evaluation.intervals}
    lines = [
        str(trained.evaluation),
        f"ratings  {fields['ratings']:,}",
        f"Saved in {args.out}",
    ]
    if args.agent == "logged":
        fields["agreement"] = agreement = vars(trained.agent)["agreement"]
        lines.insert(1, f"It takes the logged action on {agreement:.0%} of held-out turns.")
    if trained.tracking is not None:
        print(trained.tracking, file=sys.stderr)
    return Outcome(fields, "\n".join(lines))

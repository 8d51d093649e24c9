"""`dialgym rate`: rate a random sample of a corpus in the browser."""

import argparse
import shlex
import sys
from pathlib import Path
from urllib.parse import urlencode

from dialgym.chat.scales import SCALES
from dialgym.cli.options import Outcome, add_seed
from dialgym.cli.rated_logs import add_logs, encoder_of
from dialgym.cli.serving import add_network, add_scale, stopping_cleanly, token_of, url_of
from dialgym.errors import needs_extra


def configure(parser: argparse.ArgumentParser) -> None:
    add_logs(parser)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="SHEET",
        help="the .csv file to create, or to go on with (default: CORPUS-ratings.csv)",
    )
    add_scale(parser, "sheet")
    parser.add_argument("--rater", default="", metavar="NAME", help="who is rating")
    add_seed(parser)
    add_network(parser, port=8001)


def run(args: argparse.Namespace) -> Outcome:
    with needs_extra("web", "dialgym rate"):
        from dialgym.chat import queue_server, site
    from dialgym.chat.sheet_queue import SheetQueue
    from dialgym.corpus import Corpus

    sheet = args.out or args.corpus.parent / f"{args.corpus.stem}-ratings.csv"
    options = {"scale": SCALES.get(args.scale), "rater": args.rater, "seed": args.seed}
    options["encoder"] = encoder_of(args)
    site.check_token(token := token_of(args))
    with site.listen(args.host, args.port) as listener, stopping_cleanly():
        corpus = Corpus.load(args.corpus, recognised=False)
        with SheetQueue.open(corpus, args.corpus.name, sheet, **options) as queue:
            app = queue_server.create_queue_app(queue, token, [args.host, *args.allow_host])
            link = f"{url_of(args, listener)}/?{urlencode({'token': token})}"
            saving = f"Each answer is saved in {sheet} at once. Press Ctrl-C to stop."
            print(f"{saving}\nOpen {link}", file=sys.stderr, flush=True)
            site.run(app, listener)
            progress = queue.progress()
    fields = {name: progress[name] for name in ("rated", "skipped", "waiting")}
    if not progress["rated"]:
        return Outcome(fields, "Stopped, with no ratings")
    logs = shlex.join(map(str, [args.corpus, "--ratings", sheet]))
    return Outcome(
        fields,
        f"Stopped, with {progress['rated']:,} ratings in {sheet}. To use them:\n"
        f"  dialgym estimate {logs}\n  dialgym fit-reward {logs} --out reward",
    )

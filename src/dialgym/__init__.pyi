from .corpus import Corpus as Corpus
from .envs.collection import collect as collect
from .envs.logs import track as track
from .errors import DialgymError as DialgymError
from .experiments.axes import Grid as Grid
from .experiments.estimation.estimate import estimate as estimate
from .experiments.reports.comparison import compare as compare
from .experiments.reports.suite import run_suite as run_suite
from .experiments.run.evaluation import evaluate as evaluate
from .experiments.run.spec import Run as Run
from .experiments.run.training import train as train
from .experiments.text.endpoint import Endpoint as Endpoint
from .experiments.text.evaluation import evaluate_text as evaluate_text
from .saved import load_reward as load_reward

SUITE: tuple[str, ...]

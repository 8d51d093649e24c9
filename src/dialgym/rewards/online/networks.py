"""Training the recurrent networks in torch. `recurrent` runs them, from the arrays made here."""

import copy
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from tqdm import tqdm

from dialgym.arrays import Array, Floats, Ints
from dialgym.threads import one_torch_thread

_BATCH = 32
_LEARNING_RATE = 0.01
_HELD_OUT = 0.15
_PATIENCE = 5  # Epochs without a gain of `_GAIN` in held-out loss.
_GAIN = 0.01

Net = TypeVar("Net", bound=nn.Module)


class EncoderDecoder(nn.Module):
    """A BiLSTM's mean state is fed, at every turn, to an LSTM that rebuilds the dialogue."""

    def __init__(self, features: int, hidden: int) -> None:
        super().__init__()
        # Two LSTMs on padded batches: torch's own bidirectional one needs packing, which is slow.
        self.forwards = nn.LSTM(features, hidden, batch_first=True)
        self.backwards = nn.LSTM(features, hidden, batch_first=True)
        self.decoder = nn.LSTM(2 * hidden, 2 * hidden, batch_first=True)
        self.head = nn.Linear(2 * hidden, features)

    def encode(self, turns: Tensor, real: Tensor) -> Tensor:
        lengths = real.sum(1, keepdim=True)
        mirrored = (lengths - 1 - torch.arange(turns.shape[1])).clamp(min=0)
        reversed_turns = turns.take_along_dim(mirrored[..., None], 1)
        states = torch.cat([self.forwards(turns)[0], self.backwards(reversed_turns)[0]], 2)
        return (states * real[..., None]).sum(1) / lengths

    def forward(self, turns: Tensor, real: Tensor, targets: Tensor) -> Tensor:
        """Each dialogue's squared error, summed over its turns."""
        fed = self.encode(turns, real)[:, None].expand(-1, turns.shape[1], -1)
        errors: Tensor = (self.head(self.decoder(fed)[0]) - turns).square().sum(2)
        return (errors * real).sum(1)


class Estimator(nn.Module):
    """An LSTM with a linear head: one output for a regression, or one a class."""

    def __init__(self, features: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(features, hidden, batch_first=True)
        self.head = nn.Linear(hidden, outputs)

    def forward(self, turns: Tensor, real: Tensor, targets: Tensor) -> Tensor:
        """Each dialogue's loss at its end, plus its mean on the way, which makes a potential."""
        outputs = self.head(self.forwards(turns)[0])
        wanted, lengths = targets[:, None].expand_as(outputs), real.sum(1)
        if targets.shape[1] == 1:
            losses = (outputs - wanted).square().sum(2)
        else:
            losses = cross_entropy(outputs.mT, wanted.mT, reduction="none")
        last = losses[torch.arange(len(losses)), lengths - 1]
        return torch.add(last, (losses * real).sum(1) / lengths)


def train_autoencoder(
    turns: Floats, offsets: Ints, hidden: int, epochs: int, seed: int
) -> dict[str, Array]:
    """The encoder's weights, trained on dialogues laid end to end."""
    nothing = np.zeros((len(offsets) - 1, 0))
    net = _train(
        lambda: EncoderDecoder(turns.shape[1], hidden), turns, offsets, nothing, epochs, seed
    )
    return lstm_arrays("forward", net.forwards) | lstm_arrays("backward", net.backwards)


def train_estimator(
    turns: Floats, offsets: Ints, targets: Floats, hidden: int, epochs: int, seed: int
) -> dict[str, Array]:
    """The estimator's weights. Targets are [dialogues, 1] numbers or rows of class shares."""
    sizes = turns.shape[1], hidden, targets.shape[1]
    net = _train(lambda: Estimator(*sizes), turns, offsets, targets, epochs, seed)
    head = {"head": _array(net.head.weight.T), "head bias": _array(net.head.bias)}
    return lstm_arrays("forward", net.forwards) | head


def lstm_arrays(name: str, lstm: nn.LSTM) -> dict[str, Array]:
    """An LSTM's weights, as `recurrent` reads them."""
    weights = lstm.state_dict()
    return {
        f"{name} input": _array(weights["weight_ih_l0"].T),
        f"{name} recurrent": _array(weights["weight_hh_l0"].T),
        f"{name} bias": _array(weights["bias_ih_l0"] + weights["bias_hh_l0"]),
    }


def _array(tensor: Tensor) -> Array:
    return tensor.detach().contiguous().numpy()


def _train(
    build: Callable[[], Net], turns: Floats, offsets: Ints, targets: Floats, epochs: int, seed: int
) -> Net:
    rng, lengths = np.random.default_rng(seed), np.diff(offsets)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        net = build()

    def batches(dialogues: Ints) -> list[list[Tensor]]:
        # Dialogues of like length share a batch, so that little of it is padding.
        nearly = lengths[dialogues] * rng.uniform(0.7, 1.3, len(dialogues))
        made = []
        for rows in np.array_split(dialogues[nearly.argsort()], -(-len(dialogues) // _BATCH)):
            times = np.arange(lengths[rows].max())
            real = times < lengths[rows, None]
            padded = turns[offsets[rows, None] + times * real]
            wanted = targets[rows].astype(np.float32)
            made.append([torch.from_numpy(part) for part in (padded, real, wanted)])
        return [made[k] for k in rng.permutation(len(made))]

    held_out, training = np.split(rng.permutation(len(lengths)), [round(_HELD_OUT * len(lengths))])
    checks, optimiser = batches(held_out), torch.optim.Adam(net.parameters(), _LEARNING_RATE)
    best, best_epoch, best_net = np.inf, 0, copy.deepcopy(net)
    with one_torch_thread():
        progress = tqdm(
            range(epochs), f"training the {type(net).__name__}", leave=False, disable=None
        )
        for epoch in progress:
            for batch in batches(training):
                optimiser.zero_grad()
                net(*batch).mean().backward()
                nn.utils.clip_grad_norm_(net.parameters(), 5.0)
                optimiser.step()
            with torch.no_grad():
                loss = sum(net(*batch).sum().item() for batch in checks) / len(held_out)
            progress.set_postfix(held_out_loss=loss)
            if loss < best * (1 - _GAIN):
                best, best_epoch, best_net = loss, epoch, copy.deepcopy(net)
            elif epoch >= best_epoch + _PATIENCE:
                break
    return best_net

"""Generation for many dialogues at once on a CPU, where every token is dear.

`model.generate` pads a batch to its longest dialogue, and reads each one from the start at every
turn. Here the new tokens of all dialogues go through the model as one sequence, and each attends to
its own dialogue's cache, which is kept from turn to turn. With a GPU, use vLLM instead.
"""

from itertools import accumulate

import torch
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence
from transformers import AttentionInterface


class Row:
    """One dialogue: the tokens that the model has read, and each layer's keys and values."""

    def __init__(self, prompt, earlier_rows):
        """It starts from the cache of the row that began most like it."""
        self.read, self.layers = [], {}
        for row in earlier_rows:
            # Zip stops at the shorter. The last token is always read, for its logits.
            pairs = enumerate(zip(row.read, prompt[:-1], strict=False))
            shared = next((n for n, (a, b) in pairs if a != b), min(len(row.read), len(prompt) - 1))
            if shared > len(self.read):
                self.read, self.layers = prompt[:shared], dict(row.layers)
        self.unread, self.reply = prompt[len(self.read) :], []

    def attend(self, layer, query, key, value):
        past, new = len(self.read), query.shape[2]
        if past:
            pairs = zip(self.layers[layer], (key, value), strict=True)
            key, value = (torch.cat([old[:, :, :past], x], 2) for old, x in pairs)
        self.layers[layer] = key, value
        mask = torch.ones(new, past + new, dtype=torch.bool).tril(past) if new > 1 else None
        return scaled_dot_product_attention(query, key, value, mask, enable_gqa=True)


def _by_row(module, query, key, value, attention_mask, rows, **_):
    sizes = [len(row.unread) for row in rows]
    parts = zip(
        rows, *(x.to(value.dtype).split(sizes, 2) for x in (query, key, value)), strict=True
    )
    outputs = [row.attend(module.layer_idx, *own) for row, *own in parts]
    return torch.cat(outputs, 2).transpose(1, 2), None


AttentionInterface.register("by_row", _by_row)


class Generator:
    """Continues prompts of tokens, until one of the `stops` or for `most` tokens."""

    def __init__(self, model, stops, most):
        self.model, self.stops, self.most = model, stops, most
        self.forget()

    def forget(self):
        """Call it when the weights have changed."""
        self.rows = []

    @torch.no_grad()
    def __call__(self, prompts, temperature=0.0):
        self.rows = rows = [Row(prompt, self.rows) for prompt in prompts]
        usual = self.model.config._attn_implementation
        self.model.set_attn_implementation("by_row")
        with torch.autocast("cpu", torch.bfloat16, enabled=self.model.dtype == torch.bfloat16):
            for _ in range(self.most):
                if rows := [
                    row for row in rows if not row.reply or row.reply[-1] not in self.stops
                ]:
                    self._step(rows, temperature)
        self.model.set_attn_implementation(usual)
        return [row.reply for row in self.rows]

    def generate(self, input_ids, attention_mask, generation_config):
        """Stands in for `model.generate`, as TRL calls it."""
        pairs = zip(input_ids, attention_mask.bool(), strict=True)
        replies = self([ids[mask].tolist() for ids, mask in pairs], generation_config.temperature)
        padded = pad_sequence([*map(torch.tensor, replies)], True, generation_config.pad_token_id)
        return torch.cat([input_ids, padded], 1)

    def _step(self, rows, temperature):
        tokens = [token for row in rows for token in row.unread]
        places = [len(row.read) + n for row in rows for n in range(len(row.unread))]
        ends = [end - 1 for end in accumulate(len(row.unread) for row in rows)]
        logits = self.model(
            torch.tensor([tokens]),
            position_ids=torch.tensor([places]),
            logits_to_keep=torch.tensor(ends),
            use_cache=False,
            rows=rows,
        ).logits[0]
        if temperature:
            chosen = (logits.float() / temperature).softmax(-1).multinomial(1)[:, 0]
        else:
            chosen = logits.argmax(-1)
        for row, token in zip(rows, chosen.tolist(), strict=True):
            row.read, row.unread = row.read + row.unread, [token]
            row.reply.append(token)

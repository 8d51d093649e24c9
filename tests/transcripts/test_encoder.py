import json
import os
import shutil
import sqlite3
import stat
import subprocess
import sys

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from dialgym import DialgymError
from dialgym.files import cache_folder
from dialgym.rewards.text import cache
from dialgym.rewards.text.choice import ENCODERS, full_name
from dialgym.rewards.text.encoder import Encoder
from dialgym.rewards.text.prior import shipped_prior

TEXTS = ["Thanks, that is perfect!", "no", "Wo bleibt mein Paket?", "我的包裹在哪里", "word " * 500]


@pytest.fixture(scope="module")
def encoder():
    return Encoder(ENCODERS["english"])


@pytest.fixture
def folder(tmp_path):
    for file in "config.json", "tokenizer.json", "model.safetensors":
        shutil.copy(hf_hub_download(ENCODERS["english"], file), tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", ENCODERS.values())
def test_vectors_are_those_of_transformers_halfway_up_and_have_a_prior(name):
    import torch
    from transformers import AutoModel, AutoTokenizer

    model, tokenizer, encoder = (
        AutoModel.from_pretrained(name),
        AutoTokenizer.from_pretrained(name),
        Encoder(name),
    )
    for text, ours in zip(TEXTS, encoder.embed(TEXTS), strict=True):
        tokens = tokenizer(text, truncation=True, max_length=128, return_tensors="pt")
        with torch.no_grad():
            states = model(**tokens, output_hidden_states=True).hidden_states
        theirs = states[model.config.num_hidden_layers // 2][0].mean(axis=0).numpy()
        assert np.linalg.norm(ours - theirs) < 0.1 * np.linalg.norm(theirs)
    assert encoder.fingerprint in shipped_prior().heads


def test_a_vector_does_not_depend_on_its_batch_or_the_threads(encoder, monkeypatch):
    texts = [f"I have asked {count} times" for count in range(100)] + TEXTS
    together = encoder.embed(texts)
    monkeypatch.setattr(encoder, "threads", 1)
    for place in 0, 57, 101:
        assert encoder.embed([texts[place]])[0] == pytest.approx(together[place], abs=1e-4)


def test_thumbs_up_and_down_differ(encoder):
    up, down = encoder(["👍", "👎"])
    assert np.linalg.norm(up - down) > 0.1 * np.linalg.norm(up)


def test_the_cache_embeds_each_text_once_keeps_no_text_and_stays_bounded(monkeypatch):
    asked = []

    def embed(texts):
        asked.extend(texts)
        return np.array([[len(text), 1.0] for text in texts])

    monkeypatch.setattr(cache, "MOST_VECTORS", 3)
    assert cache.cached("toy", ["secret", "ab"], embed)[:, 0].tolist() == [6, 2]
    assert cache.cached("toy", ["abc", "secret", "abcd"], embed)[:, 0].tolist() == [3, 6, 4]
    assert asked == ["secret", "ab", "abc", "abcd"]
    (path,) = cache_folder().glob("*toy*")
    assert b"secret" not in path.read_bytes()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    database = sqlite3.connect(path)
    assert database.execute("SELECT count(*) FROM vectors").fetchone() == (3,)
    database.close()
    path.write_text("damaged " * 100)
    with pytest.raises(DialgymError, match=r"toy.*delete it"):
        cache.cached("toy", ["a"], embed)


def test_a_folder_is_the_same_encoder_and_its_faults_are_named(encoder, folder):
    assert Encoder(str(folder)).fingerprint == encoder.fingerprint
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(DialgymError, match="damaged"):
        Encoder(str(folder))(["hello"])
    (folder / "config.json").write_text(json.dumps({"model_type": "mpnet"}))
    with pytest.raises(DialgymError, match="type mpnet"):
        Encoder(str(folder))
    (folder / "config.json").unlink()
    with pytest.raises(DialgymError, match=r"has no config\.json"):
        Encoder(str(folder))
    with pytest.raises(DialgymError, match="is no folder: say where"):
        Encoder(str(folder / "missing"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Where is my parcel? It arrives on Friday. Lovely, cheers", "english"),
        ("¿Dónde está mi paquete? Llega el viernes. No me sirve", "multilingual"),
        ("Waar is mijn pakket? Het komt vrijdag aan. Dat helpt mij niet zo veel", "multilingual"),
        ("我的包裹在哪里", "multilingual"),
        ("👍", "english"),
    ],
)
def test_the_default_encoder_follows_the_language(text, expected):
    assert full_name("auto", [text]) == ENCODERS[expected]


def test_reading_text_imports_no_torch():
    code = (
        "import sys; from dialgym.rewards.text.choice import *; "
        "load_encoder(full_name('english')).embed(['hi']); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_runtime_starts_no_telemetry(tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    env |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    program = "import os, dialgym.rewards.text.network; assert os.environ['ORT_DISABLE_TELEMETRY']"
    subprocess.run([sys.executable, "-c", program], env=env, check=True)
    assert not (tmp_path / "Microsoft").exists()  # Where it would keep this machine's id.

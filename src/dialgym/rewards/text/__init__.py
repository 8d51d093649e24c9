"""Text as vectors: the sentence encoder, its cache, and the shipped prior."""

import os

# Unless this is set before it is imported, onnxruntime reports on its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

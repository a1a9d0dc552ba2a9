"""Patch tokens of DINOv2 (Oquab et al. 2023), sharpened by colour and texture."""

import hashlib
import threading
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mottle.plugin_api import Bytes, Field, Floats, InputError, PatchExtractor, resample
from mottle.plugins.features.cues import PATCH, measure

_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255
_LOCAL_CUES = ("lightness", "hue", "energy", "speckle", "patterns")
_CUE_WEIGHT = 0.15
_SCENE_SHARE = 0.3
_FEWEST_TOKENS = 16  # along the longer side
_loading = threading.Lock()


class DinoV2(PatchExtractor):
    """Features of a pretrained vision transformer. Needs the extra `deep`; uses a GPU if it can."""

    costly = True
    blur = 1.5

    model: str = Field("facebook/dinov2-small", json_schema_extra={"restricted": True})
    """A DINOv2 model's name on huggingface.co, or a folder that holds one as safetensors."""

    size: int = Field(672, ge=28, le=2048)
    """Larger images are first shrunk to this longer side, in pixels."""

    def fingerprint(self) -> str:
        return _folder_digest(self.model)

    def extract(self, image: Bytes) -> Floats:
        with _loading:
            network = _load(self.model)
        patch, longer = network.config.patch_size, max(image.shape[:2])
        along = min(max(longer / (2 * PATCH), _FEWEST_TOKENS), self.size / patch)
        rows, columns = (max(1, round(along * side / longer)) for side in image.shape[:2])
        tokens = _patch_tokens(network, resample(image, rows * patch, columns * patch))
        tokens /= np.linalg.norm(tokens, axis=1, keepdims=True)
        # Every token knows its scene: grass beside an aeroplane resembles the aeroplane.
        tokens -= _SCENE_SHARE * tokens.mean(axis=0)
        cues = measure(resample(image, 2 * rows * PATCH, 2 * columns * PATCH))
        local = [_CUE_WEIGHT * cues[name] for name in _LOCAL_CUES]
        return np.dstack([_doubled(tokens.reshape(rows, columns, -1)), *local])


def _patch_tokens(network: Any, image: Bytes) -> Floats:
    import torch

    torch.set_num_threads(1)  # steps run side by side, and sums vary with the thread count
    pixels = torch.from_numpy((image - _MEAN) / _DEVIATION).permute(2, 0, 1)[None]
    with torch.inference_mode():
        tokens = network(pixels.to(network.device)).last_hidden_state[0]
    patches = image.shape[0] * image.shape[1] // network.config.patch_size**2
    return np.array(tokens[-patches:].cpu().numpy())  # class and register tokens come first


def _doubled(grid: Floats) -> Floats:
    """Interpolate to twice the rows and columns, a few channels at a time as OpenCV requires."""
    parts = np.array_split(grid, -(-grid.shape[2] // 128), axis=2)
    return np.dstack([cv2.resize(part, None, fx=2, fy=2) for part in parts]).astype("f", copy=False)


@cache
def _load(name: str) -> Any:
    try:
        import torch
        import transformers
    except ImportError:
        raise InputError(
            'dinov2 needs an extra: in Mottle\'s checkout, run pip install ".[deep]"'
        ) from None
    transformers.logging.disable_progress_bar()
    try:
        network = transformers.AutoModel.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the model {name!r}: {str(error).splitlines()[0]}") from error
    if not network.config.model_type.startswith("dinov"):
        raise InputError(f"{name!r} is a {network.config.model_type} model, not DINOv2")
    return network.to("cuda" if torch.cuda.is_available() else "cpu").eval()


@cache
def _folder_digest(name: str) -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(name).glob("*.safetensors")):
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()

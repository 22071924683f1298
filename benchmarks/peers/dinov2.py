"""A frozen DINOv2-small on the real backs, by the two folds of `farmcam evaluate herd`.

    .venv-peers/bin/python benchmarks/peers/dinov2.py DATA

It has no threshold of its own, so it gets the best one in hindsight: that which names 1% of strangers.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from transformers import AutoModel

SIDE_PX = 224
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


@torch.no_grad()
def vectors(model, folder):
    photos = [
        ImageOps.pad(Image.open(path).convert("RGB"), (SIDE_PX,) * 2) for path in sorted(folder.iterdir())
    ]
    pictures = torch.from_numpy((np.array(photos) / 255 - MEAN) / DEVIATION).float().permute(0, 3, 1, 2)
    return torch.nn.functional.normalize(model(pictures).pooler_output).numpy()


def main(backs):
    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    tags = sorted(folder.name for folder in (backs / "gallery").iterdir())
    gallery, queries = ([vectors(model, backs / part / tag) for tag in tags] for part in ("gallery", "query"))
    truth = np.repeat(range(len(tags)), list(map(len, queries)))
    scores = np.stack([(np.concatenate(queries) @ hers.T).max(1) for hers in gallery], 1)
    in_her_fold = np.arange(len(tags)) % 2 == truth[:, None] % 2
    among_herd, as_stranger = np.where(in_her_fold, scores, -1), np.where(in_her_fold, -1, scores).max(1)
    bar = np.sort(as_stranger)[::-1][len(truth) // 100]
    right, sure = among_herd.argmax(1) == truth, among_herd.max(1) > bar
    print(
        f"of {len(truth)}: best guess right {right.sum()}, named {(right & sure).sum()}, "
        f"wrong {(~right & sure).sum()}, strangers named {(as_stranger > bar).sum()}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1], "backs"))

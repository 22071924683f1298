"""What real light and cheap cameras do to a picture."""

import cv2
import numpy as np

from farmcam.sim.noise import Array, Rng, ramp, smooth_noise

_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)[:, None]


def degrade(rng: Rng, bgr: Array, extreme_share: float) -> Array:
    """Uneven light, tone, blur, grain and JPEG. `extreme_share` come out nearly dark or blown out."""
    height, width = bgr.shape[:2]
    size, long_side = (width, height), max(width, height)
    if rng.random() < 0.6:
        field = smooth_noise(rng, size, long_side * rng.uniform(0.25, 1))
        hard_shadow = rng.random() < 0.25
        light = 1.15 - rng.uniform(0.2, 0.6) * ramp(field, 0.3, 0.5) if hard_shadow else 1 + 0.18 * field
        bgr = cv2.multiply(bgr, cv2.merge([light] * 3), dtype=cv2.CV_8U)

    saturation = 0 if rng.random() < 0.04 else rng.uniform(0.5, 1.4)
    bgr = cv2.transform(bgr, saturation * np.eye(3) + (1 - saturation) / 3)
    gain, gamma, haze = np.exp(rng.normal(0.05, 0.2)), np.exp(rng.normal(0, 0.22)), rng.normal(0.01, 0.035)
    tint = rng.normal(1, 0.05, 3)
    if rng.random() < extreme_share:
        tint += np.array([-1, 0, 1]) * rng.uniform(-0.15, 0.45)
        if rng.random() < 0.55:
            gain, gamma, haze = rng.uniform(0.15, 0.5), rng.uniform(0.9, 1.4), 0
        else:
            gain, gamma, tint = rng.uniform(1.6, 3.6), rng.uniform(0.55, 0.9), tint**0.3
    curves = (_LEVELS**gamma * gain * tint + haze + rng.normal(0, 0.012, 3)).clip(0, 1)
    bgr = cv2.LUT(bgr, (curves * 255 + 0.5).astype(np.uint8)[None])

    softness = rng.random()
    if softness < 0.35:
        bgr = cv2.GaussianBlur(bgr, (0, 0), rng.uniform(0.4, 1.4), sigmaY=rng.uniform(0.4, 1.4))
    elif softness < 0.55:
        bgr = cv2.addWeighted(bgr, 1.7, cv2.blur(bgr, (3, 3)), -0.7, 0)
    if rng.random() < 0.5:
        grain = (rng.random((height, width), dtype=np.float32) - 0.5) * rng.uniform(2, 14)
        bgr = cv2.add(bgr, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.3:
        _, jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90))])
        bgr = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return bgr

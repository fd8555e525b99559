"""From a camera's frame to a decision or a mask, with OpenCV around a peer. Each stage takes its fastest way."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

from runtimes.session import Array, Session
from turns import milliseconds
from workloads import FRAME_SIZE

Stage = Callable[[Array], Array]
INTERPOLATIONS = {"area": cv2.INTER_AREA, "bilinear": cv2.INTER_LINEAR}
# The rows whose scores stay in the cache during an arg-max.
STRIP = 64


def fastest(ways: list[Stage], argument: Array) -> Stage:
    return min(ways, key=lambda way: min(milliseconds(partial(way, argument), 2, 0.005)))


def resizers(config: dict[str, Any], size: tuple[int, int]) -> list[Stage]:
    edges = zip(config.get("crop", (0, 0, 1, 1)), FRAME_SIZE * 2, strict=True)
    left, top, right, bottom = (round(fraction * side) for fraction, side in edges)
    resize = partial(cv2.resize, dsize=size, interpolation=INTERPOLATIONS[config.get("resize", "area")])
    grey = partial(cv2.cvtColor, code=cv2.COLOR_RGB2GRAY)
    crop = np.s_[top:bottom, left:right]
    if config.get("color") == "grey":
        return [lambda frame: resize(grey(frame[crop])), lambda frame: grey(resize(frame[crop]))]
    return [lambda frame: resize(frame[crop])]


def normalisers(config: dict[str, Any], session: Session, target: Array) -> list[Stage]:
    """Each fills `target`, which is the input's channels, rows and columns in any order of memory."""
    channels = len(target)
    mean, deviation = (np.broadcast_to(config.get(*entry), channels) for entry in (("mean", 0), ("std", 1)))
    table = session.encoded((np.arange(256)[:, None] / 255 - mean) / deviation)
    if not target.flags.c_contiguous:
        pixels = np.moveaxis(target, 0, -1)
        return [lambda image: cv2.LUT(image, table[None], pixels)]
    tables = table.T.copy()

    def by_table(image: Array) -> None:
        for plane, values, normalised in zip(cv2.split(image), tables, target, strict=True):
            cv2.LUT(plane, values, normalised)

    def by_arithmetic(image: Array) -> None:
        for plane, values, normalised in zip(cv2.split(image), tables, target, strict=True):
            gain, offset = float(values[255] - values[0]) / 255, float(values[0])
            cv2.addWeighted(plane, gain, plane, 0, offset, normalised, cv2.CV_32F)

    return [by_table, by_arithmetic] if target.dtype == np.float32 else [by_table]


def arg_max_of_planes(planes: Array) -> Array:
    """A running maximum in whole vectors. NumPy's and OpenCV's own arg-max take a pixel at a time."""
    mask = np.zeros(planes.shape[1:], np.uint8)
    for top in range(0, len(mask), STRIP):
        strip, classes = planes[:, top : top + STRIP], mask[top : top + STRIP]
        best = strip[0].copy()
        for index in range(1, len(strip)):
            np.maximum(classes, (strip[index] > best).view(np.uint8) * np.uint8(index), out=classes)
            np.maximum(best, strip[index], out=best)
    return mask


def arg_max_of_pixels(pixels: Array) -> Array:
    """Turns each strip into planes."""

    def of_strip(strip: Array) -> Array:
        return arg_max_of_planes(cv2.transpose(strip.reshape(-1, strip.shape[-1])).reshape(-1, *strip.shape[:2]))

    return np.concatenate([of_strip(pixels[top : top + STRIP]) for top in range(0, len(pixels), STRIP)])


def deciders(channels_last: bool, segments: bool) -> list[Stage]:
    if not segments:
        return [lambda scores: scores.argmax()]
    if channels_last:
        return [lambda scores: scores[0].argmax(-1), lambda scores: arg_max_of_pixels(scores[0])]
    return [lambda scores: arg_max_of_planes(scores[0])]


def pipeline(session: Session, config: dict[str, Any], threads: int) -> Callable[[], object]:
    """`config` is Tercel's, for the network that the session holds."""
    window = np.moveaxis(session.input[0], -1, 0) if session.channels_last else session.input[0]
    is_sequence = window.ndim == 4
    newest = window[:, -1] if is_sequence else window
    frame = np.random.default_rng(0).integers(0, 256, (*FRAME_SIZE[::-1], 3), np.uint8)
    segments = any(head["type"] == "segmentation" for head in config["task"]["heads"])

    cv2.setNumThreads(1)
    resize = fastest(resizers(config["input"], (newest.shape[2], newest.shape[1])), frame)
    normalise = fastest(normalisers(config["input"], session, newest), resize(frame))
    decide = fastest(deciders(session.channels_last, segments), session.run())

    def run(opencv_threads: int) -> Array:
        if cv2.getNumThreads() != opencv_threads:
            cv2.setNumThreads(opencv_threads)
        if is_sequence:
            window[:, :-1] = window[:, 1:]
        normalise(resize(frame))
        return decide(session.run())

    if threads == 1:
        return partial(run, 1)
    # OpenCV's threads may lose more to the peer's spinning ones than they gain.
    return partial(run, min((1, threads), key=lambda count: sorted(milliseconds(partial(run, count), 2, 0.04))[1]))

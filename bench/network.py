"""Trains a network of the kind in finder/stages/fit/network.h, and writes its weights."""

import textwrap
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

BATCH, RATE = 512, 0.005
WARMING_STEPS = 200
LOAD_BYTES = 16
OUTLYING, SCALED_ROWS = 1e-4, 200000  # the share of values that a byte may cut off, of so many examples


class Examples(NamedTuple):
    clues: Floats
    is_right: Floats  # a column for each of the network's outputs
    weight: Floats


class Layer(NamedTuple):
    weights: NDArray[np.int8]  # a row for each unit
    scales: Floats  # a gain and a bias for each


class Rounded(NamedTuple):
    clue_scales: Floats
    layers: list[Layer]


def run(layers: list[Floats], clues: Floats) -> list[Floats]:
    """Each layer's inputs, and last the probabilities. A layer's first row has its biases."""
    values = [clues]
    for layer in layers[:-1]:
        values.append(np.maximum(values[-1] @ layer[1:] + layer[0], 0))
    return [*values, 0.5 + 0.5 * np.tanh((values[-1] @ layers[-1][1:] + layers[-1][0]) / 2)]


def train(
    examples: Examples, units: int, steps: int, decay: float, random: np.random.Generator
) -> list[Floats]:
    """By Adam on the cross-entropy, whose optimum is the true probability."""
    mean, width = examples.clues.mean(axis=0), examples.clues.std(axis=0) + 0.05
    clues, sizes = (examples.clues - mean) / width, (len(mean), units, units // 2, examples.is_right.shape[1])
    weights = examples.weight / (BATCH * examples.weight.mean())
    layers = [
        random.normal(0, ins**-0.5, (ins + 1, outs)).astype(np.float32) for ins, outs in pairwise(sizes)
    ]
    speeds, powers = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step in range(steps):
        chosen = random.integers(len(clues), size=BATCH)
        rate = RATE * min(step / WARMING_STEPS, 1 - step / steps)
        *inputs, chances = run(layers, clues[chosen])
        blame = (chances - examples.is_right[chosen]) * weights[chosen, None]
        for layer, speed, power, fed in reversed(list(zip(layers, speeds, powers, inputs, strict=True))):
            gradient = np.vstack([blame.sum(axis=0), fed.T @ blame])
            blame = blame @ layer[1:].T * (fed > 0) if fed is not inputs[0] else blame
            speed += 0.1 * (gradient - speed)
            power += 0.01 * (gradient**2 + 1e-20 - power)
            layer -= rate * (speed / (np.sqrt(power) + 1e-8) + decay * layer)
    layers[0][1:] /= width[:, None]
    layers[0][0] -= mean @ layers[0][1:]
    return layers


def byte_scales(values: Floats) -> Floats:
    """The gain and the bias that take each column's range to that of a signed byte."""
    low, high = np.quantile(values, [OUTLYING, 1 - OUTLYING], axis=0)
    gain = 255 / np.maximum(high - low, 0.01)
    return np.column_stack([gain, -128 - gain * low]).astype(np.float32)


def in_bytes(layers: list[Floats], clues: Floats) -> Rounded:
    inputs = run(layers, clues[:: 1 + len(clues) // SCALED_ROWS])[:-1]
    scales = [*map(byte_scales, inputs), np.tile(np.array([1, 0], np.float32), (layers[-1].shape[1], 1))]
    rounded = []
    for layer, fed, (before, after) in zip(layers, inputs, pairwise(scales), strict=True):
        weights = layer[1:] / before[:, :1]
        step = np.abs(weights).max(axis=0) / 127 + 1e-12
        whole = np.round(weights / step)
        # The bias keeps the sum of the mean input, whatever the rounding did.
        mean = fed.mean(axis=0, dtype=float)
        bias = layer[0] + mean @ layer[1:] - step * ((mean * before[:, 0] + before[:, 1]) @ whole)
        own = np.column_stack([step * after[:, 0], bias * after[:, 0] + after[:, 1]])
        rounded.append(Layer(whole.T.astype(np.int8), own.astype(np.float32)))
    return Rounded(scales[0], rounded)


def run_rounded(network: Rounded, clues: Floats) -> Floats:
    """The probabilities, as the finder works them out."""
    values = clues * network.clue_scales[:, 0] + network.clue_scales[:, 1]
    for weights, scales in network.layers:
        values = values.clip(-128, 127).round() @ weights.T * scales[:, 0] + scales[:, 1]
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2), np.float32)


def calibration(network: Rounded, examples: Examples) -> list[dict[str, str]]:
    """Of all outputs together."""
    chances = run_rounded(network, examples.clues)
    table = []
    for low, high in pairwise((0, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 1)):
        weights = examples.weight[:, None] * ((chances > low) & (chances <= high))
        given, right = (
            np.vdot(values, weights) / max(weights.sum(), 1) for values in (chances, examples.is_right)
        )
        table.append(
            {"held out": f"{weights.sum():.0f}", "mean given": f"{given:.3f}", "share right": f"{right:.3f}"}
        )
    return table


def write(network: Rounded, path: Path) -> None:
    parts = [np.pad(network.clue_scales, ((0, -len(network.clue_scales) % LOAD_BYTES), (0, 0))).tobytes()]
    for weights, scales in network.layers:
        parts += [np.pad(weights, ((0, 0), (0, -weights.shape[1] % LOAD_BYTES))).tobytes(), scales.tobytes()]
    words = " ".join(f"{word}," for word in np.frombuffer(b"".join(parts), "<i4"))
    path.write_text(f"/* Written by bench/train-quality. */\n{textwrap.fill(words, 110)}\n")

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


class Examples(NamedTuple):
    clues: Floats
    is_right: Floats  # a column for each of the network's outputs
    weight: Floats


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


def calibration(layers: list[Floats], examples: Examples) -> list[dict[str, str]]:
    """Of all outputs together."""
    chances = run(layers, examples.clues)[-1]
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


def write(layers: list[Floats], path: Path) -> None:
    numbers = " ".join(f"{weight:.4f}f," for layer in layers for weight in layer.flat)
    path.write_text(f"/* Written by bench/train-quality. */\n{textwrap.fill(numbers, 110)}\n")

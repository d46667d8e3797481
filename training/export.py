"""Quantises a network to the layout that internal/detect/classifier/network.go reads."""

import struct

import numpy as np

from calibrate import FREE, Scale
from network import HEEDS_SETTING, SETTINGS, Network
from tally import Tally

# Three shares add up to seven bits.
LARGEST_SHARE = 42
LARGEST_WEIGHT = 63


def encode(network: Network, tally: Tally, scales: list[Scale]) -> bytes:
    table = network.table(network.vectors).astype(np.float64)
    least = table.min(1)
    least[0] -= np.maximum(0, least.sum(0))  # so that a filter at rest is in range
    step = (table.max(1) - least).max(0) / (LARGEST_SHARE - 1)
    rest = np.ceil(-least.sum(0) / step)
    least[0] -= least.sum(0) + rest * step
    shares = np.clip(np.rint((table - least[:, None]) / step), 0, LARGEST_SHARE)
    parts = [shares.swapaxes(0, 1).astype(np.uint8).tobytes(), np.minimum(rest, 127).astype(np.uint8).tobytes()]

    w = network.weights
    for surface in range(len(scales)):
        for setting in range(SETTINGS):
            weights = step * (w["common"] + w["by_surface"][surface] + HEEDS_SETTING[surface] * w["by_setting"][setting])
            unit = np.abs(weights).max() / LARGEST_WEIGHT
            # Of each eight filters, the even ones and then the odd ones, both backwards.
            lanes = (np.rint(weights / unit) + 64).reshape(-1, 4, 2).swapaxes(1, 2)[:, :, ::-1]
            biases = w["size_bias"][:, surface] + HEEDS_SETTING[surface] * w["setting_bias"][setting, surface]
            parts += [lanes.astype("<u2").tobytes(), struct.pack("<4f", unit, *biases)]
    parts += [struct.pack("<6f", s.low, s.medium, s.high, s.watch, FREE, s.slope) for s in scales]
    unit = np.abs(tally.weights).max() / 127
    parts += [np.rint(tally.weights / unit).astype(np.int8).tobytes(), struct.pack("<2f", unit, tally.bias)]
    return b"".join(parts)

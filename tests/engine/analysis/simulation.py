"""Seeded simulations: a 95% interval should hold the truth about 95 times in 100."""

import numpy as np

TRIALS = 600
# Three standard errors of a simulation of this size below 95%.
ENOUGH = 0.92


def coverage(intervals, truth):
    return np.mean([low <= truth <= high for low, high in intervals])


def noisy_scores(chance, truth, noise=0.3):
    return np.clip(truth * 0.5 + chance.normal(0.1, noise, len(truth)), 0, 1).round(1)

"""Certified brackets on the optimal objective of public problems."""

from functools import cache
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_svmlight_file

from svmbench import Gaussian, Linear, Polynomial, Problem

HEART, IONOSPHERE = "heart_scale", "ionosphere_scale.bz2"


class Optimum(NamedTuple):
    data: str
    kernel: object
    C: float
    lower: float
    upper: float

    def problem(self, folder):
        return Problem.from_data(*read(folder / self.data), self.kernel, self.C)

    def __str__(self):
        return f"{self.data[:5]}-{self.kernel.name}-{self.C:g}"


@cache
def read(path):
    X, labels = load_svmlight_file(path)
    return X, np.where(labels == labels.max(), 1.0, -1.0)


OPTIMA = [
    Optimum(HEART, Linear(), 0.1, 10.4290169393, 10.4290169395),
    Optimum(HEART, Linear(), 1, 92.4733746192, 92.4733746211),
    Optimum(HEART, Linear(), 10, 901.284323999, 901.284324017),
    Optimum(HEART, Linear(), 100, 8987.15998903, 8987.15998921),
    Optimum(HEART, Gaussian(1 / 13), 0.1, 15.7054760746, 15.7054760749),
    Optimum(HEART, Gaussian(1 / 13), 1, 100.877291556, 100.877291558),
    Optimum(HEART, Gaussian(1 / 13), 10, 660.428596824, 660.428596837),
    Optimum(HEART, Gaussian(1 / 13), 100, 2526.92562413, 2526.92562418),
    Optimum(HEART, Polynomial(), 0.1, 7.1780732716, 7.17807327175),
    Optimum(HEART, Polynomial(), 1, 41.148606408, 41.1486064089),
    Optimum(HEART, Polynomial(), 10, 176.061792204, 176.061792207),
    Optimum(HEART, Polynomial(), 100, 518.31559275, 518.315592767),
    Optimum(IONOSPHERE, Linear(), 0.1, 10.5304049331, 10.5304049333),
    Optimum(IONOSPHERE, Linear(), 1, 73.4123638972, 73.4123638986),
    Optimum(IONOSPHERE, Linear(), 10, 570.055097043, 570.055097055),
    Optimum(IONOSPHERE, Linear(), 100, 5194.10708157, 5194.10708168),
    Optimum(IONOSPHERE, Gaussian(0.125), 0.1, 16.3338137462, 16.3338137465),
    Optimum(IONOSPHERE, Gaussian(0.125), 1, 56.6747118721, 56.6747118733),
    Optimum(IONOSPHERE, Gaussian(0.125), 10, 171.3077495, 171.307749503),
    Optimum(IONOSPHERE, Gaussian(0.125), 100, 400.086620783, 400.086620792),
    Optimum(IONOSPHERE, Polynomial(), 0.1, 2.87391033679, 2.87391033685),
    Optimum(IONOSPHERE, Polynomial(), 1, 9.45071176003, 9.45071176022),
    Optimum(IONOSPHERE, Polynomial(), 10, 19.3946914329, 19.3946914333),
    Optimum(IONOSPHERE, Polynomial(), 100, 19.3946914329, 19.3946914339),
]

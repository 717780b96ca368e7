"""Saved models: their files, prediction on new data, and export to LIBSVM."""

from svmbench.study.models.files import load_model, model_bytes, save_model
from svmbench.study.models.libsvm import export_libsvm
from svmbench.study.models.prediction import Prediction, predict
from svmbench.study.models.saved import SavedModel

__all__ = [
    "Prediction",
    "SavedModel",
    "export_libsvm",
    "load_model",
    "model_bytes",
    "predict",
    "save_model",
]

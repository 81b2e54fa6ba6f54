"""scikit-learn's estimators fit on the device, and agree with their fits in NumPy."""

import numpy as np
import pytest
import sklearn
from sklearn import datasets
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge

import remgpu

CASES = {
    "PCA": (PCA(5, svd_solver="full"), datasets.load_digits, "components_", "transform"),
    "PCA by covariance": (PCA(5), datasets.load_digits, "components_", "transform"),
    "Ridge": (Ridge(solver="svd"), datasets.load_diabetes, "coef_", "predict"),
    "LogisticRegression": (
        LogisticRegression(tol=1e-10, max_iter=200),
        datasets.load_wine,
        "coef_",
        "predict_proba",
    ),
    "LinearDiscriminantAnalysis": (
        LinearDiscriminantAnalysis(),
        datasets.load_wine,
        "coef_",
        "predict_proba",
    ),
}


@pytest.mark.parametrize(("estimator", "load", "fitted", "method"), CASES.values(), ids=CASES)
def test_an_estimator_agrees_with_numpy(gpu, estimator, load, fitted, method):
    x, y = load(return_X_y=True)
    x = (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1)
    on_host = clone(estimator).fit(x, y)
    with sklearn.config_context(array_api_dispatch=True):
        on_device = clone(estimator).fit(gpu.asarray(x), gpu.asarray(y))
        results = [getattr(on_device, fitted), getattr(on_device, method)(gpu.asarray(x))]
    expected = [getattr(on_host, fitted), getattr(on_host, method)(x)]
    for found, wanted in zip(results, expected, strict=True):
        assert isinstance(found, remgpu.Array)
        np.testing.assert_allclose(found.numpy(), wanted, rtol=1e-4, atol=1e-4)

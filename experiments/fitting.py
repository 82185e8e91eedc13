"""The one model behind the selector's and the ranker's weights: a softmax over a weighted sum."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax


def fit_softmax(signals, targets, importance, limits=None, penalty=1e-3):
    """Minimise the cross-entropy between each example's target shares and its softmax."""
    names = list(signals[0])
    matrices = [np.array([own[name] for name in names]) for own in signals]

    def loss_and_gradient(weights):
        loss, gradient = penalty * weights @ weights, 2 * penalty * weights
        for matrix, target, share in zip(matrices, targets, importance, strict=True):
            predicted = log_softmax(weights @ matrix)
            loss -= share * target @ predicted
            gradient += share * matrix @ (np.exp(predicted) - target)
        return loss, gradient

    bounds = [(limits or {}).get(name, (None, None)) for name in names]
    fitted = minimize(
        loss_and_gradient, np.zeros(len(names)), jac=True, bounds=bounds, method="L-BFGS-B"
    ).x
    return dict(zip(names, fitted.round(3).tolist(), strict=True))

"""The linear objectives and a model file's layout, restated with NumPy and SciPy."""

import struct
import zlib

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp


def standardise(numbers):
    """Missing numbers become the mean, and a constant column is divided by 1."""
    filled = np.where(np.isnan(numbers), np.nanmean(numbers, axis=0), numbers)
    deviation = filled.std(axis=0)
    return (filled - filled.mean(axis=0)) / np.where(deviation > 1e-12, deviation, 1)


def one_hot(cells, values=None):
    values = sorted(set(cells)) if values is None else values
    return np.array([[cell == value for value in values] for cell in cells], float)


def with_constant(features):
    return np.column_stack([features, np.ones(len(features))])


def logistic_optimum(features, allowed, truth, c=1.0, weights=None):
    """The least objective, and the probabilities there. Contradicted rows take no part."""
    x, rows = with_constant(features), np.arange(len(truth))
    shares = c * allowed[rows, truth] * (1 if weights is None else weights)

    def log_probabilities(matrix):
        scores = np.where(allowed, x @ matrix, -1e9)
        return scores - logsumexp(scores, axis=1, keepdims=True)

    def objective(flat):
        matrix = flat.reshape(x.shape[1], -1)
        logs = log_probabilities(matrix)
        slopes = np.exp(logs)
        slopes[rows, truth] -= 1
        gradient = x.T @ (slopes * shares[:, None])
        gradient[:-1] += matrix[:-1]
        return (matrix[:-1] ** 2).sum() / 2 - shares @ logs[rows, truth], gradient.ravel()

    start = np.zeros(x.shape[1] * allowed.shape[1])
    options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 5000}
    best = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    return best.fun, np.exp(log_probabilities(best.x.reshape(x.shape[1], -1)))


def svm_optimum(features, allowed, truth, c=1.0, weights=None):
    """The primal as a quadratic program, with a slack for each row."""
    x = with_constant(features)
    (rows, height), labels = x.shape, allowed.shape[1]
    costs, size = c * (np.ones(rows) if weights is None else weights), height * labels
    sides, needs = [], []
    for row, label in zip(*np.nonzero(allowed), strict=True):
        lead = np.zeros((height, labels))
        lead[:, truth[row]] += x[row]
        lead[:, label] -= x[row]
        sides.append(np.concatenate([lead.ravel(), np.eye(rows)[row]]))
        needs.append(float(label != truth[row]))
    sides, needs = np.array(sides), np.array(needs)
    best = minimize(
        lambda z: (z[:size] @ z[:size] / 2 + costs @ z[size:], np.concatenate([z[:size], costs])),
        np.concatenate([np.zeros(size), np.ones(rows)]),
        jac=True,
        method="SLSQP",
        constraints={"type": "ineq", "fun": lambda z: sides @ z - needs, "jac": lambda _: sides},
        options={"ftol": 1e-10, "maxiter": 500},
    )
    assert (sides @ best.x - needs).min() > -1e-7
    return best.fun


def sections(model):
    """A model file's sections, by tag."""
    found, at = {}, 20
    while at < len(model) - 4:
        tag, size = struct.unpack_from("<4sQ", model, at)
        found[tag] = model[at + 12 : at + 12 + size]
        at += 12 + size
    return found


def assemble(parts, version=2):
    body = b"".join(struct.pack("<4sQ", tag, len(part)) + part for tag, part in parts.items())
    head = b"\x89PVM\r\n\x1a\n" + struct.pack("<IQ", version, len(body) + 24)
    return head + body + struct.pack("<I", zlib.crc32(head + body))


def linear_weights(model, labels):
    """A row for each dense feature, one for each sparse feature, and last the intercepts."""
    stored = sections(model)[b"WGHT"]
    (name_size,) = struct.unpack_from("<Q", stored)
    return np.frombuffer(stored, "<f4", offset=8 + name_size + 4).reshape(-1, labels)

"""Reads the expressions of chains_test.go with Weft's results, and compares NumPy's."""

import sys

import numpy as np


def strided(m, start, shape, strides):
    return np.lib.stride_tricks.as_strided(m[start:], shape, [s * m.itemsize for s in strides])


def where(holds, a, b):
    return np.where(holds(a, b), a, m.dtype.type(7))


def divide(a, b):
    """Rounds toward zero, as Go does."""
    b = np.where(b != 0, b, m.dtype.type(3))
    return (a - np.fmod(a, b)) // b


def signed(pick, zero):
    """NumPy leaves open which zero is the lesser, and a later division would show it."""

    def f(a, b):
        both = (a == 0) & (b == 0)
        return np.where(both, np.where(np.signbit(a) == np.signbit(zero), a, b), pick(a, b))

    return f


minimum, maximum = signed(np.minimum, -0.0), signed(np.maximum, 0.0)


def wide():
    return np.float32 if m.dtype == np.float16 else m.dtype


def total(x, axes):
    return (np.sum(x, axes or None, dtype=wide()) + m.dtype.type(0)).astype(m.dtype)


def cumsum(x, axis):
    return np.cumsum(x, axis, dtype=wide()).astype(m.dtype)


def least(x, axes):
    return np.min(x, axes or None)


def greatest(x, axes):
    return np.max(x, axes or None)


def place(find, x, axes):
    axes = sorted(axes or range(np.ndim(x)))
    others = [n for axis, n in enumerate(np.shape(x)) if axis not in axes]
    terms = int(np.prod([np.shape(x)[axis] for axis in axes]))
    return (find(np.moveaxis(x, axes, range(-len(axes), 0)).reshape(*others, terms), -1) % 100).astype(m.dtype)


def argmin(x, axes):
    return place(np.argmin, x, axes)


def argmax(x, axes):
    return place(np.argmax, x, axes)


def numbers(text, dtype):
    return np.array([float(w) if np.dtype(dtype).kind == "f" else int(w) for w in text.strip("[]\n").split()], dtype)


np.seterr(all="ignore")
agree = differ = 0
for line in sys.stdin:
    expression, shape, results = line.split("\t")
    if expression == "memory":
        m = numbers(results, shape)
    else:
        want = np.broadcast_to(eval(expression), eval(shape))
        if want.dtype == m.dtype and np.array_equal(want.ravel(), numbers(results, m.dtype), equal_nan=True):
            agree += 1
        else:
            differ += 1
            print(f"{m.dtype}: {expression} is {want.ravel()}, and not {results[:200]}")
print(f"NumPy {np.__version__}: {agree} agree, and {differ} differ")
sys.exit(differ > 0 or agree == 0)

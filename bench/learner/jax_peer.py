"""Training a perceptron in JAX, with many updates in one compiled scan."""

import itertools
from collections.abc import Callable
from typing import Any

import jax
import optax
from jax import numpy as jnp

from .cases import ACTIONS, INPUTS, Case

UPDATES = 200


def trainer(case: Case) -> Callable[[], None]:
    """Returns a function that makes UPDATES updates."""
    key = jax.random.key(0)
    widths = [INPUTS, *case.learner.get("hidden", [64, 64]), ACTIONS]
    layers = [
        (jax.random.normal(key, pair) / pair[0] ** 0.5, jnp.zeros(pair[1])) for pair in itertools.pairwise(widths)
    ]
    optimiser = optax.adamw(1e-3, 0.9, 0.99, weight_decay=0.1)
    inputs = jax.random.normal(key, (case.rows, INPUTS))
    targets = jnp.sin(inputs[:, :1] + jnp.arange(ACTIONS))

    def loss(layers: Any, values: Any, labels: Any) -> Any:
        for weight, bias in layers[:-1]:
            values = jnp.tanh(values @ weight + bias)
        return jnp.mean((values @ layers[-1][0] + layers[-1][1] - labels) ** 2)

    def descend(state: Any, key: Any, inputs: Any, targets: Any) -> Any:
        def update(state: Any, rows: Any) -> Any:
            layers, moments = state
            steps, moments = optimiser.update(jax.grad(loss)(layers, inputs[rows], targets[rows]), moments, layers)
            return (optax.apply_updates(layers, steps), moments), None

        key, drawing = jax.random.split(key)
        return jax.lax.scan(update, state, jax.random.randint(drawing, (UPDATES, case.batch), 0, case.rows))[0], key

    compiled, carried = jax.jit(descend), [(layers, optimiser.init(layers)), key]

    def run() -> None:
        carried[:] = jax.block_until_ready(compiled(*carried, inputs, targets))

    return run

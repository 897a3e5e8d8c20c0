"""Training and acting, beside PyTorch and JAX. `make bench BENCH=learner` runs it."""

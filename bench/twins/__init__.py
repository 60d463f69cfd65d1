"""Reverie's work in PyTorch, to time it against and to check its losses and gradients."""

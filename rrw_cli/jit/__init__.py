"""Kernels: their decorators, their compilation with Numba, and the choice to interpret them."""

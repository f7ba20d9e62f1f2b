"""Solvers and exact evaluation."""

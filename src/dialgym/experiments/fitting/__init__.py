"""Fitting a user or a reward to logs, and judging the fit."""

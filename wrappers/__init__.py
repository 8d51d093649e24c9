"""Wrappers that replace an environment's reward with a learnt one."""

"""Simulated heads in closed loop, for the benchmarks and the tests."""

"""Defaults that the command line states without loading the code behind them."""

TIMEOUT_SECONDS = 30.0  # for a toolchain to build or to run one kernel

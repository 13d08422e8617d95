"""Simulate the examples, fit the network to them, and replace the shipped weights."""

from railsift.pipeline.kind_training.examples import TRAINING_SEEDS, simulate_examples
from railsift.pipeline.kind_training.fitting import fit_layers, save_layers

if __name__ == "__main__":
    save_layers(fit_layers([simulate_examples(seed) for seed in TRAINING_SEEDS]))

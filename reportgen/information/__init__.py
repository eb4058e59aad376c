"""What the data says about the target, by reportgen's own reference learner."""

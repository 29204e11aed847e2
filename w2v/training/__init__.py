"""One loop for every engine: the plan, the weights, the schedule, checkpoints, replicas."""

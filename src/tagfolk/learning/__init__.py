"""What the jobs share for learning: the estimator, trees, splits and metrics."""

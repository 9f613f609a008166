"""What a policy does, as functions of arrays. They share one regression, in `regression`."""

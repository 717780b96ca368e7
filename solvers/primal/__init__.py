"""The primal QP, for the interior-point methods."""

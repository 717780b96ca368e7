"""The problem, the solver protocol, the certificate and the model."""

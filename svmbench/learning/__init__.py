"""From data and a formulation to problems, and from their answers to one model."""

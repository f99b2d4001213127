"""Templates, features, weights and MIRA: what every learned step shares."""

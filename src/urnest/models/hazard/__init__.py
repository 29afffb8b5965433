"""What the Weibull, the pairs and the counts share: a hazard times an unknown frailty."""

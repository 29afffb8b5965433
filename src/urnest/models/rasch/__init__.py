"""The Rasch and partial credit models, with an unknown distribution of ability."""
